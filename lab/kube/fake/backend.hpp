#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/http.hpp"
#include "lab/kube/cluster.hpp"

namespace slipway::lab::kube {

/// Kubernetes in this process, on the given clock and without threads or sockets: kubelets and
/// controllers move only in tick(). It has no watches, and of each kind's schema it knows only the
/// top level, so it accepts some objects that a real API server would refuse.
class FakeBackend final : public Backend, public HttpTransport {
 public:
  explicit FakeBackend(const Clock& clock) : clock_(clock) {}

  void add_controller(ControllerFactory factory) override;
  void tick() override;
  /// Answers for `https://address:6443` wherever a cluster serves; all else is unreachable.
  HttpResponse send(const HttpRequest& request) override;

 private:
  class FakeCluster;

  std::shared_ptr<Cluster> start(const ClusterConfig& config, std::string snapshot) override;
  std::vector<std::shared_ptr<FakeCluster>> living_clusters();

  const Clock& clock_;
  /// Recursive, since a controller may call another cluster from inside tick().
  std::recursive_mutex mutex_;
  std::vector<ControllerFactory> controllers_;
  std::vector<std::weak_ptr<FakeCluster>> clusters_;
};

}  // namespace slipway::lab::kube
