#pragma once

#include "nodeconfig/talos/patch.hpp"

namespace slipway::nodeconfig {

/// Throws InputError at a key or kind that this Talos does not have. `document` is one of the
/// patch's, or the main one once the patch has acted on it.
void check_keys(const Value& document, const Version& talos, const fleet::Patch& patch);

}  // namespace slipway::nodeconfig
