#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "lab/kube/kubelet_agent.hpp"

namespace slipway::lab::kube {

/// All of a cluster's kubelets. They share one reading of nodes and pods, taken only when those
/// have changed, so an idle cluster costs nothing but its leases.
class Kubelets {
 public:
  Kubelets(Login login, const Clock& clock, Duration lease_period);

  /// `changes` is any number that moves whenever a node or pod does. Returns the first failure
  /// that is no single node's, or "".
  std::string step(const std::shared_ptr<const Declaration>& declared, std::uint64_t changes);
  [[nodiscard]] const std::map<std::string, NodeStatus>& statuses() const { return statuses_; }

 private:
  struct Run {
    std::string boot_id;
    std::string version;
    KubeletAgent agent;
  };

  void start_and_stop(const std::vector<Kubelet>& kubelets);
  void sync(const std::vector<Kubelet>& kubelets);

  Login login_;
  const Clock& clock_;
  Duration lease_period_;
  Api admin_;
  std::map<std::string, Run> runs_;
  std::map<std::string, NodeStatus> statuses_;
  std::shared_ptr<const Declaration> declared_;
  std::uint64_t changes_ = 0;
  std::optional<Duration> retry_at_;
};

}  // namespace slipway::lab::kube
