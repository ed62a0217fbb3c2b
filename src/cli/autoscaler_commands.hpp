#pragma once

#include <vector>

#include "cli/command.hpp"

namespace slipway::cli {

std::vector<Command> autoscaler_commands();

}  // namespace slipway::cli
