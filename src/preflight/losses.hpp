#pragma once

// What is at stake in the changes that slipway cannot hold back at the last moment, since Cluster
// API makes them, or that lose data whatever the cluster says. The plan is all that asks.

#include <string>
#include <vector>

#include "node/graph/cluster_graph.hpp"

namespace slipway::preflight {

/// Names what is on the data disks that go from nodes that stay.
void charge_disks(const node::ClusterGraph& cluster, engine::Diff& plan);

/// The changes to Cluster API's machines in clusters other than the chosen, which a run makes all
/// the same by delivering to their manager, or by a push.
engine::Diff machine_changes_beyond(Workspace& workspace, const std::vector<std::string>& chosen,
                                    bool may_push);
/// A change that may delete any machine of a group has all of them at stake.
void charge_machines(Workspace& workspace, engine::Diff& plan);

/// Names the claims of each cluster that is destroyed, if it still answers.
void charge_clusters(Workspace& workspace, engine::Diff& plan);

}  // namespace slipway::preflight
