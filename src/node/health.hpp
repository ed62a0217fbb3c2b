#pragma once

#include <optional>
#include <string>

#include "engine/outcome.hpp"
#include "node/cluster/live_cluster.hpp"

namespace slipway::node {

struct Disturbance {
  enum class Kind { live_change, restart, removal };

  Kind kind = Kind::restart;
  /// How many nodes of its pool may be out at once, itself included.
  int max_unavailable = 1;
  /// The operator named this node, so it may be acted on even while the cluster cannot be seen.
  bool is_asked_by_name = false;
};

/// The wait until the cluster can spare the node, or nullopt if it can now. A node that is itself
/// down costs nothing more, so it never waits for the others.
std::optional<engine::Waiting> await_sparable(LiveCluster& cluster, const machine::Identity& node,
                                              const Disturbance& disturbance);

/// Whether to go on while the control plane cannot be seen, as this may be the very repair: a new
/// config, a restart by name, or one of the only control plane.
bool may_go_blind(const LiveCluster& cluster, const machine::Identity& node,
                  const Disturbance& disturbance);

}  // namespace slipway::node
