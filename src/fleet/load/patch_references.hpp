#pragma once

#include <string>

#include "fleet/load/context.hpp"

namespace slipway::fleet {

/// Moves each secret reference to the patch's `secrets`. A map is one only where Talos takes no
/// map, so that the label `{env: prod}` stays a label.
void take_references(Patch& patch, const std::string& place, const Loading& context);

}  // namespace slipway::fleet
