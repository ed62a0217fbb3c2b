#pragma once

#include <optional>
#include <string>

#include "engine/outcome.hpp"
#include "resources/node/eviction.hpp"

namespace slipway::node {

/// Cordons a fixed node and empties it. State remembers whether the cordon is slipway's, so that
/// one which an operator put there stays.
class Drain {
 public:
  Drain(Cluster& cluster, std::string node) : cluster_(cluster), node_(std::move(node)) {}

  /// The wait for the node to be empty; nullopt once it is, or if it is down or alone. At its
  /// deadline it lifts the cordon and fails.
  std::optional<engine::Outcome> step();
  void uncordon();
  /// From its first step, in any run, until uncordon().
  [[nodiscard]] bool is_under_way() const;

 private:
  Cluster& cluster_;
  std::string node_;
  std::optional<Eviction> eviction_;
};

}  // namespace slipway::node
