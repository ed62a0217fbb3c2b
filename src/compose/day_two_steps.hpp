#pragma once

#include "compose/cluster_graph.hpp"

namespace slipway::compose {

/// Adds what only a cluster that already runs can need: new disks for Longhorn and Ceph, and a
/// restore.
void add_day_two_steps(const GraphParts& parts, ClusterGraph& cluster);

/// After the plan: the Image Factory has each version and extension that a node is to move to.
engine::Diff check_upgrades(Workspace& workspace, const ClusterGraph& cluster);

}  // namespace slipway::compose
