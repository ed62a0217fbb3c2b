#pragma once

#include <optional>
#include <string>

#include "engine/outcome.hpp"
#include "resources/node/cluster.hpp"

namespace slipway::node {

/// Empties a node through the eviction API. State remembers whether the cordon is slipway's, so
/// that one which an operator put there stays.
class Drain {
 public:
  Drain(Cluster& cluster, std::string node) : cluster_(cluster), node_(std::move(node)) {}

  /// The wait for pods to leave; nullopt once they have, or if the node is down or alone. At its
  /// deadline it lifts the cordon and fails.
  std::optional<engine::Outcome> step();
  void uncordon();
  /// From its first step, in any run, until uncordon().
  [[nodiscard]] bool is_under_way() const;

 private:
  Cluster& cluster_;
  std::string node_;
  std::optional<Duration> started_at_;
};

}  // namespace slipway::node
