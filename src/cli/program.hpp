#pragma once

#include <string>
#include <vector>

#include "cli/console.hpp"
#include "compose/workspace.hpp"

namespace slipway::cli {

/// The whole program, with everything that it takes from outside given. Returns its exit status.
int run_program(const std::vector<std::string>& words, Console console, compose::Runtime runtime);

}  // namespace slipway::cli
