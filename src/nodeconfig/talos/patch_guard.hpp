#pragma once

#include "fleet/model/pool.hpp"
#include "nodeconfig/talos/config.hpp"

namespace slipway::nodeconfig {

/// Throws InputError if the patch, just applied, changed something that slipway relies on, or set
/// something that is known to break this kind of node. `unpatched` is the main document before
/// any patch.
void guard_patch(const MachineConfig& config, const Value& unpatched, const fleet::Patch& patch);

/// Throws InputError at the deepest part of the main document's path that the patch spells out.
[[noreturn]] void refuse_field(const fleet::Patch& patch, const std::string& path,
                               std::string problem, std::string hint);

}  // namespace slipway::nodeconfig
