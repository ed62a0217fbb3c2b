#pragma once

#include <optional>
#include <set>
#include <string>

#include "engine/outcome.hpp"
#include "node/cluster/live_cluster.hpp"

namespace slipway::node {

/// How long a volume gets to detach. One that has not by then goes down with its node, and
/// Kubernetes frees it by force.
inline constexpr Duration detach_patience = 5min;

/// Cordons a node, fixed or on demand, and empties it. Like `kubectl drain` it moves the pods that
/// it finds at first and no later ones, since a pod that tolerates the cordon may come straight
/// back. Their volumes then get time to detach, for which a CSI driver needs the node and its
/// machine.
class Drain {
 public:
  Drain(LiveCluster& cluster, std::string node) : cluster_(cluster), node_(std::move(node)) {}
  virtual ~Drain() = default;

  [[nodiscard]] const std::string& node() const { return node_; }
  /// The wait for the node to be empty; nullopt once it is, or if it is down or alone. At its
  /// deadline it lifts the cordon and fails.
  std::optional<engine::Outcome> step();
  /// A cordon that an operator put there stays.
  void uncordon();
  /// From its first step, in any run, until uncordon().
  [[nodiscard]] bool is_under_way() const { return progress() != Progress::none; }

 protected:
  enum class Progress { none, draining, cordoned_by_slipway };
  /// A fixed node's is in its NodeState.
  [[nodiscard]] virtual Progress progress() const;
  virtual void commit(Progress progress);

  LiveCluster& cluster_;

 private:
  std::optional<engine::Outcome> evict(const std::string& hostname);

  std::string node_;
  std::optional<Duration> started_at_;
  /// The uids of the pods that are to go.
  std::optional<std::set<std::string>> found_;
  std::optional<Duration> emptied_at_;
};

}  // namespace slipway::node
