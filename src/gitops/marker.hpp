#pragma once

#include <string>

#include "fleet/model/fleet.hpp"

namespace slipway::gitops {

/// What the first line of each generated file says. It names the fleet, so that two fleets can
/// share a folder.
std::string marker(const fleet::Fleet& fleet);

}  // namespace slipway::gitops
