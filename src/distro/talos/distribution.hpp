#pragma once

#include "node/graph/cluster_graph.hpp"

namespace slipway::talos {

/// `position` counts the clusters that the graph has already.
std::unique_ptr<node::Distribution> talos_distribution(const node::GraphParts& parts,
                                                       const node::Roster& roster,
                                                       std::size_t position);

}  // namespace slipway::talos
