#pragma once

#include <string>

#include "cli/context.hpp"

namespace slipway::cli {

/// Writes `<node>.yaml` for each Talos node, as `apply` would send it. Opens the state.
void write_machine_configs(Context& context, const std::string& folder);

}  // namespace slipway::cli
