#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/process.hpp"

namespace slipway::lab {

struct ChildOptions {
  /// The first is the program's path: see find_tool().
  std::vector<std::string> arguments;
  /// Both output streams are appended to it.
  std::string log_file;
  /// Set on top of this process's environment.
  Environment environment = {};
  std::string directory = {};
  /// A folder that becomes its root, as a container has one. It then inherits no variable.
  std::string root = {};
  /// Each a path of this machine, and where under `root` it also appears. Those must exist.
  std::vector<std::pair<std::string, std::string>> mounts = {};
};

/// A server that runs in the background. It is killed when this is destroyed or this process dies,
/// whichever thread made it. It has its own process group, so Ctrl-C does not reach it.
class Child {
 public:
  /// Throws if the program cannot start.
  explicit Child(ChildOptions options);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] int id() const { return id_; }
  /// nullopt while it runs; 128 plus the signal's number if one ended it.
  [[nodiscard]] std::optional<int> exit_status() const;
  /// Waits for it to end, but no longer than the limit.
  std::optional<int> wait(Duration limit) const;
  /// Throws, with the end of the log, if it has ended.
  void check_running() const;
  void signal(int number) const;

 private:
  void keep();

  ChildOptions options_;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  int id_ = 0;
  int start_error_ = 0;
  std::optional<int> exit_status_;
  std::thread keeper_;
};

}  // namespace slipway::lab
