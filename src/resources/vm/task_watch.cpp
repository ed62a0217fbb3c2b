#include "resources/vm/task_watch.hpp"

#include <map>
#include <utility>

namespace slipway::vm {

engine::Waiting TaskWatch::start(proxmox::Upid task) {
  task_ = std::move(task);
  is_inherited_ = false;
  return waiting();
}

void TaskWatch::inherit(proxmox::Upid task) {
  task_ = std::move(task);
  is_inherited_ = true;
}

void TaskWatch::poll(proxmox::Api& api) {
  if (task_.empty()) return;
  try {
    const proxmox::TaskStatus status = proxmox::task_status(api, task_);
    if (status.is_running) return;
    if (status.failure && !is_inherited_) failure_ = *status.failure;
    warnings_.insert(warnings_.end(), status.warnings.begin(), status.warnings.end());
  } catch (const proxmox::ApiError& error) {
    // An old task's record may have been rotated away, or have gone down with its host.
    if (!is_inherited_ || error.cause() == proxmox::ApiError::Cause::no_answer) throw;
  }
  task_.clear();
}

std::optional<engine::Outcome> TaskWatch::unsettled() {
  if (is_running()) return waiting();
  if (auto failure = std::exchange(failure_, std::nullopt)) return engine::Failed{*failure};
  return std::nullopt;
}

std::string TaskWatch::take_warnings() {
  std::string text;
  for (const std::string& warning : std::exchange(warnings_, {})) text += "; " + warning;
  return text;
}

engine::Waiting TaskWatch::waiting() const {
  static const std::map<std::string, std::string> work = {
      {"qmcreate", "create the VM"},      {"qmconfig", "change the VM"},
      {"resize", "grow a disk"},          {"qmstart", "start the VM"},
      {"qmshutdown", "shut the VM down"}, {"qmstop", "stop the VM"},
      {"qmdestroy", "delete the VM"},     {"download", "download the file"},
      {"imgcopy", "store the file"},      {"imgdel", "delete the file"},
  };
  const std::string type = proxmox::task_type(task_);
  // Giving up on a task that still runs would only leave it running unwatched.
  return {.what = "Proxmox to " + (work.contains(type) ? work.at(type) : "finish " + type),
          .limit = engine::no_deadline};
}

}  // namespace slipway::vm
