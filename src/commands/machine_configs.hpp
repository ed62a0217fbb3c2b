#pragma once

#include "workspace/workspace.hpp"

namespace slipway::commands {

/// Returns how many it wrote. `left_out` gets a line for each node that has none yet.
std::size_t write_machine_configs(Workspace& workspace, const std::vector<std::string>& clusters,
                                  const std::string& folder, std::vector<std::string>& left_out);

}  // namespace slipway::commands
