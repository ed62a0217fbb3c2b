#pragma once

#include "fleet/model/pool.hpp"
#include "nodeconfig/talos/config.hpp"

namespace slipway::nodeconfig {

/// Throws InputError if the patch, just applied, changed something that slipway relies on, or set
/// something that is known to break this kind of node. `unpatched` is the main document before
/// any patch.
void guard_patch(const MachineConfig& config, const Value& unpatched, const fleet::Patch& patch);

}  // namespace slipway::nodeconfig
