#pragma once

#include "fleet/model.hpp"

namespace slipway::compose {

bool is_lock_current(const fleet::Fleet& fleet);
/// Leaves a current one untouched.
void write_lock(const fleet::Fleet& fleet);

}  // namespace slipway::compose
