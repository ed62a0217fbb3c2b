#pragma once

#include <optional>

#include "lab/engines/argocd_app.hpp"

namespace slipway::lab::engines {

/// One attempt at a sync: hooks and waves, each awaited before the next.
class Sync {
 public:
  /// `surplus` are the live objects to prune.
  Sync(const Manifests& manifests, std::vector<Value> surplus, bool runs_hooks);

  /// Goes on as far as it can, noting what it applies. Returns what it waits for, or nullopt once
  /// it is done. Throws Error when it fails.
  std::optional<std::string> advance(const App& app, std::map<std::string, Applied>& applied);

 private:
  enum class Action { apply, hook, prune };
  struct Task {
    /// PreSync, Sync and PostSync are 0, 1 and 2.
    int phase;
    std::int64_t wave;
    Action action;
    Value object;
    bool is_done = false;
  };

  void check(const App& app);
  /// False if it has to wait first.
  bool perform(const App& app, Task& task, std::map<std::string, Applied>& applied) const;
  static std::optional<std::string> await(const App& app, const Task& task);

  std::vector<Task> tasks_;
  std::vector<Value> crds_;
  std::size_t next_ = 0;
  bool is_checked_ = false;
};

}  // namespace slipway::lab::engines
