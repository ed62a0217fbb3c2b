#pragma once

#include "nodeconfig/talos/patch.hpp"

namespace slipway::nodeconfig {

/// Throws InputError at what only talhelper or Terraform would have replaced: a `${NAME}`, or the
/// escaped `$$patch`.
void check_leftovers(const fleet::Patch& patch);

}  // namespace slipway::nodeconfig
