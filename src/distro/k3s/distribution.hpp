#pragma once

// What sets a k3s cluster's part of the graph apart from a Talos one's.

#include <list>

#include "node/graph/cluster_graph.hpp"

namespace slipway::k3s {

std::unique_ptr<node::Distribution> k3s_distribution(const node::GraphParts& parts,
                                                     node::Roster& roster);

}  // namespace slipway::k3s
