#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "lab/kube/cluster.hpp"

namespace slipway::lab::kube {

namespace real {
class RealCluster;
struct Programs;
}  // namespace real

struct RealOptions {
  /// Each cluster keeps its data and logs in a private folder here; TMPDIR if empty.
  std::string directory = {};
  /// How long a node may be silent before it turns Unknown.
  Duration node_grace_period = 15s;
};

/// Real etcd, kube-apiserver, controller-manager and scheduler: one of each a cluster, run by
/// background threads on the system's clock. They listen on a private loopback address, and each
/// address that serves forwards its port 6443 to them.
class RealBackend final : public Backend {
 public:
  /// Throws if a program is missing.
  explicit RealBackend(RealOptions options = {});
  /// Waits for every cluster's programs and controllers to end.
  ~RealBackend() override;

  void add_controller(ControllerFactory factory) override;
  /// Only clears away the clusters that have ended.
  void tick() override;

 private:
  std::shared_ptr<Cluster> start(const ClusterConfig& config, std::string snapshot) override;

  RealOptions options_;
  std::unique_ptr<const real::Programs> programs_;
  std::mutex mutex_;
  std::vector<ControllerFactory> controllers_;
  std::vector<std::shared_ptr<real::RealCluster>> clusters_;
};

}  // namespace slipway::lab::kube
