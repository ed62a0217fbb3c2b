#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/proxmox/tasks.hpp"
#include "engine/outcome.hpp"

namespace slipway::vm {

/// Follows the one Proxmox task that a resource has under way.
class TaskWatch {
 public:
  /// Returns the wait for it.
  engine::Waiting start(proxmox::Upid task);
  /// For a task of an earlier run. It is awaited, but how it ended does not count: the live thing
  /// tells.
  void inherit(proxmox::Upid task);
  void poll(proxmox::Api& api);

  /// Empty once it has ended.
  [[nodiscard]] const proxmox::Upid& id() const { return task_; }
  [[nodiscard]] bool is_running() const { return !task_.empty(); }
  [[nodiscard]] bool is_ours_and_running() const { return is_running() && !is_inherited_; }
  /// The wait while it runs; its failure, once; else nothing.
  std::optional<engine::Outcome> unsettled();
  /// "" or "; " and what tasks warned of since the last call.
  std::string take_warnings();

 private:
  [[nodiscard]] engine::Waiting waiting() const;

  proxmox::Upid task_;
  bool is_inherited_ = false;
  std::optional<Error> failure_;
  std::vector<std::string> warnings_;
};

/// The wait after a change that is no task.
inline engine::Waiting confirmation() {
  return {.what = "Proxmox to show the change", .limit = 2min};
}

}  // namespace slipway::vm
