#pragma once

// What is made from the commands' own definitions: completion and the manual.

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace slipway::cli {

inline constexpr const char* program_summary =
    "Runs Kubernetes clusters on Proxmox VE from one fleet.yaml";

/// Those that every command takes.
const std::vector<Parameter>& global_parameters();
inline bool is_positional(const Parameter& parameter) { return !parameter.names.starts_with('-'); }

// These two are for the completion scripts and the build, and are in no help. Each takes the rest
// of the line, unparsed, as WORD.

/// `__complete WORD...` prints what the last word could become: a line each, with a tab before the
/// description. The one line `:files` leaves it to the shell.
Command complete_command();
/// `__manual man|markdown`
Command manual_command();

}  // namespace slipway::cli
