// Talos's own config code. scripts/test builds the program in judge/ for each minor into the folder
// SLIPWAY_TEST_TALOS_JUDGES, with a link to the module's source: v1.13.9 and v1.13.9.source.
#pragma once

#include <string>
#include <vector>

#include "nodeconfig/talos/config.hpp"

namespace slipway::nodeconfig {

std::string judge_path(const std::string& name);
/// One for each supported minor, oldest first.
std::vector<Version> judged_releases();
/// What it prints. Each of `files` is written out, and its path added to the arguments. Throws if
/// it fails.
std::string ask_judge(const Version& release, std::vector<std::string> arguments,
                      const std::vector<std::string>& files = {});
/// "" if it takes the config.
std::string verdict(const Version& release, const MachineConfig& config);

}  // namespace slipway::nodeconfig
