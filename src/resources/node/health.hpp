#pragma once

#include <optional>
#include <string>

#include "engine/outcome.hpp"
#include "resources/node/cluster.hpp"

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
std::optional<engine::Waiting> await_sparable(Cluster& cluster, const vm::VmRecord& node,
                                              const Disturbance& disturbance);

/// Whether to go on while the control plane cannot be seen, as this may be the very repair: a new
/// config, a restart by name, or one of the only control plane.
bool may_go_blind(const Cluster& cluster, const vm::VmRecord& node, const Disturbance& disturbance);

/// Why Longhorn or Ceph is short of redundancy, if the cluster has either and it is.
std::optional<std::string> storage_problem(Cluster& cluster);
/// Rook reports Ceph's health once a minute, so the report that it has now is to count as stale.
void note_disturbance_over(Cluster& cluster);

}  // namespace slipway::node
