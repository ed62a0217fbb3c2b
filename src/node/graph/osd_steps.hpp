#pragma once

#include "node/graph/cluster_graph.hpp"

namespace slipway::node {

/// For a cluster that runs: the wait for Ceph to take up each node's new disks.
void add_new_osds(const GraphParts& parts, ClusterGraph& cluster);

}  // namespace slipway::node
