#pragma once

#include <string>
#include <vector>

#include "lab/talos/machine_config.hpp"

namespace slipway::lab::talos {

struct Problems {
  /// Goes before each problem that is added.
  std::string prefix;
  std::vector<std::string> found;

  void add(const std::string& problem) { found.push_back(prefix + problem); }
  void when(bool is_wrong, const std::string& problem) {
    if (is_wrong) add(problem);
  }
  void unless(bool is_right, const std::string& problem) { when(!is_right, problem); }
  void throw_if_any() const;
};

/// Checks each document after the main one, alone and against the main one.
void check_documents(const MachineConfig& config, Problems& problems);

}  // namespace slipway::lab::talos
