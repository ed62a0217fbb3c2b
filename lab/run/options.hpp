#pragma once

#include <string>
#include <vector>

#include "lab/machine/guest.hpp"

namespace slipway::lab {

struct RunOptions {
  std::string file = "fleet.yaml";
  int hosts = 3;
  int pve_major = 9;
  Pace pace = Pace::instant;
  /// Empty for a shell.
  std::vector<std::string> command = {};
  bool wants_help = false;
};

/// The words after `run`. Throws Error (bad_input).
RunOptions parse_run_options(const std::vector<std::string>& words);

}  // namespace slipway::lab
