#pragma once

#include <vector>

#include "fleet/component_resolve.hpp"
#include "gitops/unit.hpp"

namespace slipway::gitops {

/// Each after those it depends on, and `bootstrap` ones first.
std::vector<Unit> units_of(const fleet::Fleet& fleet, const fleet::Cluster& cluster,
                           const std::vector<fleet::ResolvedComponent>& components);

}  // namespace slipway::gitops
