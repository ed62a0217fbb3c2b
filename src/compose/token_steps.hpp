#pragma once

// Keeping minted tokens' grants in step with a cluster's VMs.

#include "compose/cluster_graph.hpp"
#include "resources/site/vm_grants.hpp"

namespace slipway::compose {

site::FindVms vm_finder(Workspace& workspace, const Roster& roster);

/// A new node is granted before it counts as joined, and a template's copy before anything is told
/// of it. Call it once the cluster's other steps are in the graph.
void add_grant_renewals(const GraphParts& parts, const ClusterGraph& cluster);

}  // namespace slipway::compose
