#pragma once

#include <optional>
#include <string>

#include "autoscaler/record.hpp"
#include "resources/node/eviction.hpp"

namespace slipway::autoscaler {

/// Empties on-demand nodes, one at a time. The state names the one that slipway has cordoned, so
/// that a later run goes on with it or puts it back in service.
class Drain {
 public:
  explicit Drain(node::Cluster& cluster) : cluster_(cluster) {}

  /// "" when there is none.
  [[nodiscard]] std::string under_way() const;
  /// nullopt once the node is empty, or if it is down. At its deadline it uncordons, and fails.
  std::optional<engine::Outcome> step(const Instance& instance);
  /// Ends the one under way, and uncordons its node if that still exists.
  void finish();

 private:
  node::Cluster& cluster_;
  std::optional<node::Eviction> eviction_;
};

}  // namespace slipway::autoscaler
