#pragma once

#include <optional>
#include <vector>

#include "lab/kube/declared_cluster.hpp"

namespace slipway::lab::kube {

/// One run of one node's kubelet, with that node's own rights. It starts no container: it writes
/// what a kubelet would write if they all started.
class KubeletAgent {
 public:
  /// A control plane uses `admin` for its labels and taints.
  KubeletAgent(Connection own, Api& admin, const Clock& clock)
      : api_(std::move(own)), admin_(admin), clock_(clock) {}

  /// `node` is null if the cluster has none of that name; `pods` are those bound to it.
  NodeStatus sync(const Kubelet& kubelet, Value node, const std::vector<Value>& pods);
  void renew_lease(Duration period);
  /// Whether the last sync left a pod waiting for a Secret or a ConfigMap.
  [[nodiscard]] bool awaits_objects() const { return awaits_objects_; }

 private:
  void register_node(const Kubelet& kubelet, Value& node);
  void post_status(const Kubelet& kubelet, Value& node, bool has_network);
  void apply_settings(const Kubelet& kubelet, Value& node);
  void mirror_static_pods(const Kubelet& kubelet, const Value& node,
                          const std::vector<Value>& pods);
  void run_pod(const Kubelet& kubelet, const Value& pod, bool has_network);

  Api api_;
  Api& admin_;
  const Clock& clock_;
  bool has_registered_ = false;
  bool awaits_objects_ = false;
  Value posted_facts_;
  /// Null while there is no Node to hold it for.
  Value lease_;
  std::optional<Duration> renewed_at_;
};

}  // namespace slipway::lab::kube
