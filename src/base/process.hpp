#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"

namespace slipway {

using Environment = std::map<std::string, std::string>;

Environment current_environment();

/// A program with its arguments. No shell is involved, so arguments stay text.
struct Command {
  /// The first is looked up on the PATH unless it holds a slash.
  std::vector<std::string> arguments;
  /// Set on top of this process's environment.
  Environment environment = {};
  std::string directory = {};
  std::string input = {};
  /// The program is killed after this, and run() throws.
  Duration timeout = 10min;
};

struct CommandResult {
  /// 128 plus the signal's number if one ended it.
  int status = 0;
  std::string out;
  std::string err;
};

/// Throws only if the program cannot start or overruns its time.
CommandResult run(const Command& command);

/// The first executable of that name in a colon-separated list of folders.
std::optional<std::string> find_program(const std::string& name, const std::string& search_path);

}  // namespace slipway
