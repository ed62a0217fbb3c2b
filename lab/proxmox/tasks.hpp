#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "lab/proxmox/durations.hpp"
#include "lab/proxmox/faults.hpp"

namespace slipway::lab::proxmox {

struct Call;
struct Cluster;
struct Task;

/// What a task does. It takes its locks, runs `begin`, lets `duration` pass, waits for
/// `is_ready`, and runs `finish`. Any step may be absent, and may throw ApiError.
struct Work {
  std::string type;
  std::string id;
  Duration duration = {};
  /// The VM whose file lock it holds throughout; 0 for none.
  int locked_vm = 0;
  /// Clones of one source share its lock.
  bool shares_lock = false;
  /// The storages that it allocates on.
  std::vector<std::string> storages = {};
  /// Put before any error.
  std::string error_prefix = {};
  std::function<void(Task&)> begin = {};
  /// Told, while the duration passes, how many percent of it have.
  std::function<void(Task&, int)> progress = {};
  std::function<bool(Task&)> is_ready = {};
  std::function<void(Task&)> finish = {};
  /// Runs when it fails or is stopped, but not when its host dies.
  std::function<void()> undo = {};
};

struct Task {
  Work work;
  std::string upid;
  std::string host;
  std::string user;
  int pid = 0;
  std::int64_t start_time = 0;
  std::int64_t end_time = 0;
  /// Started by Simulator::administer.
  bool is_by_hand = false;
  Duration spawned_at = {};
  /// When it got its locks.
  std::optional<Duration> locked_at = {};
  bool has_begun = false;
  std::optional<TaskFault> fault = {};
  int warnings = 0;
  /// Empty while it runs.
  std::string exit_status = {};
  std::vector<std::string> log = {};

  [[nodiscard]] bool is_running() const { return exit_status.empty(); }
  [[nodiscard]] bool has_failed() const;
  void warn(const std::string& message);
};

/// Starts a task on the call's node, and returns its UPID.
std::string spawn(const Call& call, Work work);
/// Moves each running task as far as the clock allows.
void run_tasks(Cluster& cluster, bool only_by_hand = false);
/// For a call that would wait for its task: ends the task now if it needs less than `patience`.
bool finish_within(Cluster& cluster, Task& task, Duration patience);
/// Ends a task as a signal does, so that it cleans up.
void interrupt_task(Cluster& cluster, Task& task);
/// Ends a host's tasks with no clean-up.
void kill_tasks(Cluster& cluster, const std::string& host);
/// For a synchronous call, which cannot wait here: fails if a task holds the VM's file lock.
void require_file_lock(const Cluster& cluster, int vmid);

/// Counts a matching fault down, and says whether it strikes this time.
template <typename Fault>
bool strikes(Fault& fault) {
  if (fault.count <= 0) return false;
  if (fault.skip > 0) {
    --fault.skip;
    return false;
  }
  if (fault.count != always) --fault.count;
  return true;
}

}  // namespace slipway::lab::proxmox
