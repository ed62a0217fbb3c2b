#pragma once

#include "compose/cluster_graph.hpp"

namespace slipway::compose {

/// `position` counts the clusters that the graph has already.
std::unique_ptr<Distribution> talos_distribution(const GraphParts& parts, const Roster& roster,
                                                 std::size_t position);

}  // namespace slipway::compose
