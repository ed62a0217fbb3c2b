#pragma once

// Keeping minted tokens' grants in step with a cluster's VMs.

#include "node/graph/cluster_graph.hpp"
#include "site/vm_grants.hpp"

namespace slipway::site {

FindVms vm_finder(Workspace& workspace, const node::Roster& roster);

/// A new node is granted before it counts as joined, and a template's copy before anything is told
/// of it. Call it once the cluster's other steps are in the graph.
void add_grant_renewals(const node::GraphParts& parts, const node::ClusterGraph& cluster);

}  // namespace slipway::site
