// Private to layout.cpp: the settings that have another shape in their documents.
#pragma once

#include "nodeconfig/talos/config.hpp"

namespace slipway::nodeconfig {

/// Both leave alone the keys that only change their place.
void gather_reshaped(MachineConfig& config);
void spread_reshaped(MachineConfig& config);

}  // namespace slipway::nodeconfig
