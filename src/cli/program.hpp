#pragma once

#include <string>
#include <vector>

#include "cli/console.hpp"
#include "workspace/workspace.hpp"

namespace slipway::cli {

/// The whole program, with everything that it takes from outside given. Returns its exit status.
int run_program(const std::vector<std::string>& words, Console console, workspace::Runtime runtime);

}  // namespace slipway::cli
