#include "lab/proxmox/tasks.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "lab/proxmox/call.hpp"

namespace slipway::lab::proxmox {
namespace {

std::string file_lock_timeout(int vmid) {
  return fmt::format("can't lock file '/var/lock/qemu-server/lock-{}.conf' - got timeout", vmid);
}

bool is_file_locked(const Cluster& cluster, int vmid, bool wants_to_share) {
  return vmid != 0 && std::ranges::any_of(cluster.running_tasks, [&](const Task* other) {
           return other->is_running() && other->locked_at && other->work.locked_vm == vmid &&
                  !(wants_to_share && other->work.shares_lock);
         });
}

/// The error that the task would get if it gave up now, or "" if its locks are free.
std::string obstacle(Cluster& cluster, const Task& task) {
  if (is_file_locked(cluster, task.work.locked_vm, task.work.shares_lock)) {
    return file_lock_timeout(task.work.locked_vm);
  }
  if (cluster.setup.pace != Pace::real || task.is_by_hand) return {};
  for (const std::string& name : task.work.storages) {
    const Storage& storage = cluster.storages.at(name);
    const auto users = std::ranges::count_if(cluster.running_tasks, [&](const Task* other) {
      return other->is_running() && other->locked_at && is_one_of(name, other->work.storages) &&
             (storage.shared || other->host == task.host);
    });
    if (users >= durations::allocating_tasks_per_storage) return storage.lock_timeout();
  }
  return {};
}

void end(Cluster& cluster, Task& task, const std::string& status) {
  task.exit_status = status;
  task.end_time = cluster.unix_time();
  // The steps hold copies of their call, which may hold a whole upload.
  task.work = {.type = task.work.type, .id = task.work.id};
}

void end_with_error(Cluster& cluster, Task& task, const std::string& message) {
  if (task.work.undo) task.work.undo();
  const std::string text(trim(replace_all(message, "\n", " ")));
  task.log.push_back("TASK ERROR: " + text);
  end(cluster, task, text);
}

bool has_fault(const Task& task, TaskFault::Effect effect) {
  return task.fault && task.fault->effect == effect;
}

bool take_locks(Cluster& cluster, Task& task) {
  if (task.locked_at) return true;
  const std::string error = obstacle(cluster, task);
  if (error.empty()) {
    task.locked_at = cluster.clock.elapsed();
    return true;
  }
  const bool is_hasty = task.work.shares_lock && error == file_lock_timeout(task.work.locked_vm);
  if (cluster.clock.elapsed() - task.spawned_at >=
      (is_hasty ? durations::clone_lock_wait : durations::lock_wait)) {
    task.log.emplace_back("trying to acquire lock...");
    fail(error);
  }
  return false;
}

void advance(Cluster& cluster, Task& task) {
  if (!take_locks(cluster, task)) return;
  const bool is_doomed = has_fault(task, TaskFault::Effect::fail);
  if (!std::exchange(task.has_begun, true) && task.work.begin && !is_doomed) task.work.begin(task);
  if (const Duration spent = cluster.clock.elapsed() - *task.locked_at;
      spent < task.work.duration) {
    if (task.work.progress)
      task.work.progress(task, static_cast<int>(100 * spent / task.work.duration));
    return;
  }
  if (is_doomed) fail(task.fault->message);
  if (task.work.is_ready && !task.work.is_ready(task)) return;
  if (task.work.finish) task.work.finish(task);
  if (has_fault(task, TaskFault::Effect::warn)) task.warn(task.fault->message);
  const std::string status = task.warnings == 0 ? "OK" : fmt::format("WARNINGS: {}", task.warnings);
  task.log.push_back("TASK " + status);
  end(cluster, task, status);
}

void advance_or_fail(Cluster& cluster, Task& task) {
  try {
    advance(cluster, task);
  } catch (const ApiError& error) {
    end_with_error(cluster, task, task.work.error_prefix + error.full_text());
  }
}

std::optional<TaskFault> pick_task_fault(Cluster& cluster, const Work& work) {
  for (TaskFault& fault : cluster.faults.tasks) {
    if ((fault.type.empty() || fault.type == work.type) &&
        (fault.id.empty() || fault.id == work.id) && strikes(fault)) {
      return fault;
    }
  }
  return std::nullopt;
}

}  // namespace

bool Task::has_failed() const {
  return !is_running() && exit_status != "OK" && !exit_status.starts_with("WARNINGS: ");
}

void Task::warn(const std::string& message) {
  ++warnings;
  log.push_back("WARN: " + message);
}

std::string spawn(const Call& call, Work work) {
  Cluster& cluster = call.cluster;
  Task& task = cluster.tasks.emplace_back(Task{.work = std::move(work),
                                               .host = call.node,
                                               .user = call.user,
                                               .pid = 4096 + static_cast<int>(cluster.tasks.size()),
                                               .start_time = cluster.unix_time(),
                                               .is_by_hand = call.is_by_hand,
                                               .spawned_at = cluster.clock.elapsed()});
  task.upid = fmt::format("UPID:{}:{:08X}:{:08X}:{:08X}:{}:{}:{}:", task.host, task.pid,
                          task.pid * 100, task.start_time, task.work.type, task.work.id, task.user);
  if (cluster.setup.pace == Pace::instant || task.is_by_hand) task.work.duration = {};
  if (!task.is_by_hand) task.fault = pick_task_fault(cluster, task.work);
  if (has_fault(task, TaskFault::Effect::slow)) task.work.duration += task.fault->delay;
  if (obstacle(cluster, task).empty()) task.locked_at = task.spawned_at;
  cluster.running_tasks.push_back(&task);
  return task.upid;
}

void run_tasks(Cluster& cluster, bool only_by_hand) {
  // A copy, since a task may start another.
  for (Task* task : std::vector(cluster.running_tasks)) {
    if (!task->is_running() || (only_by_hand && !task->is_by_hand)) continue;
    advance_or_fail(cluster, *task);
  }
  std::erase_if(cluster.running_tasks, [](const Task* task) { return !task->is_running(); });
}

bool finish_within(Cluster& cluster, Task& task, Duration patience) {
  if (!task.locked_at || task.work.duration >= patience) return false;
  task.work.duration = {};
  advance_or_fail(cluster, task);
  return !task.is_running();
}

void interrupt_task(Cluster& cluster, Task& task) {
  if (task.is_running()) end_with_error(cluster, task, "received interrupt");
}

void kill_tasks(Cluster& cluster, const std::string& host) {
  for (Task* task : cluster.running_tasks) {
    if (task->is_running() && task->host == host) end(cluster, *task, "unexpected status");
  }
}

void require_file_lock(const Cluster& cluster, int vmid) {
  if (is_file_locked(cluster, vmid, false)) fail(file_lock_timeout(vmid));
}

}  // namespace slipway::lab::proxmox
