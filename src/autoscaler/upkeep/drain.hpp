#pragma once

#include <memory>

#include "autoscaler/record.hpp"
#include "node/drain.hpp"

namespace slipway::autoscaler {

/// Empties on-demand nodes, one at a time. The state names the one that slipway has cordoned, so
/// that a later run goes on with it or puts it back in service.
class Drains {
 public:
  explicit Drains(node::LiveCluster& cluster) : cluster_(cluster) {}

  /// "" when there is none.
  [[nodiscard]] std::string under_way() const;
  /// As node::Drain's, once the cluster can spare the node.
  std::optional<engine::Outcome> step(const Instance& instance);
  /// Ends the one under way, and uncordons its node if that still exists.
  void finish();

 private:
  node::LiveCluster& cluster_;
  std::unique_ptr<node::Drain> present_;
};

}  // namespace slipway::autoscaler
