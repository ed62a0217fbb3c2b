#pragma once

#include <map>
#include <memory>
#include <set>

#include "lab/kube/kubelet_agent.hpp"

namespace slipway::lab::kube {

/// What has happened to Nodes and pods.
struct NodeNews {
  /// Any of them may have changed.
  bool is_general = false;
  /// Each node whose Node or pods have changed, with those pods.
  std::map<std::string, std::set<Ref>> nodes = {};
};

/// All of a cluster's kubelets. Each reads its Node and its pods only when those have changed, so
/// an idle cluster costs nothing but its leases.
class Kubelets {
 public:
  Kubelets(Login login, const Clock& clock);

  /// Returns the first failure that is no single node's, or "".
  std::string step(const std::shared_ptr<const Declaration>& declared, const NodeNews& news,
                   Duration lease_period);
  [[nodiscard]] const std::map<std::string, NodeStatus>& statuses() const { return statuses_; }

 private:
  struct Run {
    Kubelet kubelet;
    KubeletAgent agent;
    /// When it must next read and act.
    std::optional<Duration> due_at = {};
  };
  /// One node's share of the cluster.
  struct Reading {
    Value node;
    std::vector<Value> pods;
  };

  void start_and_stop(const std::vector<Kubelet>& kubelets);
  void note(const NodeNews& news);
  void sync_due(Duration lease_period);
  void sync(Run& run, Reading reading);
  std::map<std::string, Reading> read_all();
  Reading read(const std::string& node);
  void renew_leases(Duration period);

  Login login_;
  const Clock& clock_;
  Api admin_;
  std::map<std::string, Run> runs_;
  std::map<std::string, NodeStatus> statuses_;
  /// Every pod that may be bound to each node.
  std::map<std::string, std::set<Ref>> pods_;
  std::shared_ptr<const Declaration> declared_;
  Duration renewed_at_{};
};

}  // namespace slipway::lab::kube
