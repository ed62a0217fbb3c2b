#pragma once

#include <vector>

#include "gitops/unit.hpp"
#include "platform/resolve.hpp"

namespace slipway::gitops {

/// Each after those it depends on, and `bootstrap` ones first.
std::vector<Unit> units_of(const fleet::Fleet& fleet, const fleet::Cluster& cluster,
                           const std::vector<platform::ResolvedComponent>& components);

}  // namespace slipway::gitops
