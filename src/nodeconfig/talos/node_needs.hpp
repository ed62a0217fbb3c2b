#pragma once

#include <vector>

#include "fleet/cluster.hpp"

namespace slipway::nodeconfig {

/// What components need of a Talos node, as strategic merges that come before the user's patches.
/// State holds a digest of them for each autoscaled pool, so another form or order would replace
/// its nodes.
std::vector<Value> needed_by_components(const fleet::NodeNeeds& needs,
                                        const fleet::TalosAdditions& talos);

}  // namespace slipway::nodeconfig
