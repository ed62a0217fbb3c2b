#pragma once

#include <string>

#include "base/files.hpp"

namespace slipway::lab {

/// A private folder that goes once this process and its forks have ended, even by SIGKILL: a
/// janitor in a session of its own waits for that. Make it before any thread.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  /// Waits until the folder has gone, so every fork must have ended.
  ~Scratch();

  /// Absolute.
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
  Descriptor lifeline_;
  int janitor_ = 0;
};

/// Neither end survives an exec.
struct Pipe {
  Pipe();
  Descriptor reader;
  Descriptor writer;
};

}  // namespace slipway::lab
