#pragma once

// A lab is four processes:
//
//   slipway-lab        passes signals on, and returns the command's exit status
//     supervisor       process 1 in the namespaces; reaps, and ends everything below it
//       servers        the site, in a session of its own, out of reach of Ctrl-C
//       command

#include <functional>
#include <string>
#include <vector>

#include "base/process.hpp"

namespace slipway::lab {

struct Supervised {
  /// Runs in the servers' process and never returns. Once it serves, it calls `ready` with further
  /// variables for the command.
  std::function<void(const std::function<void(const Environment&)>& ready)> serve;
  std::vector<std::string> command;
  /// An interactive shell ignores SIGTERM, so it gets SIGHUP.
  bool is_shell = false;
  bool is_in_namespaces = false;
};

/// Returns the command's exit status once no process is left. Call it before any thread.
int supervise(const Supervised& lab);

/// Prints the error with its hint, and returns the exit status that goes with it.
int report(const std::exception& error);

}  // namespace slipway::lab
