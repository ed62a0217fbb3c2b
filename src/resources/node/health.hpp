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

/// Why Longhorn or Ceph is short of redundancy, if the cluster has either and it is.
std::optional<std::string> storage_problem(kube::Client& kube);

}  // namespace slipway::node
