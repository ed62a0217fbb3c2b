#pragma once

#include <vector>

#include "engine/change.hpp"
#include "resources/vm/inventory.hpp"
#include "resources/vm/settings.hpp"

namespace slipway::vm {

/// Compares what the token may do with what these nodes need. The one refusal names each missing
/// privilege and path, and its hint holds the `pveum` lines that grant them.
engine::Diff check_privileges(Inventory& inventory, const std::vector<Spec>& specs);

}  // namespace slipway::vm
