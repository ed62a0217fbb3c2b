#pragma once

#include "lab/run/options.hpp"

namespace slipway::lab {

/// Builds the lab, runs the command in it and takes it all away. Returns the command's exit status.
int run_lab(const RunOptions& options);

}  // namespace slipway::lab
