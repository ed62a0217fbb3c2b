#include <algorithm>

#include "base/text.hpp"
#include "lab/proxmox/call.hpp"

namespace slipway::lab::proxmox {
namespace {

/// A user owns its tokens' tasks too.
bool is_own(const Call& call, const Task& task) {
  return task.user == call.user || owner_of(task.user) == call.user;
}

Task& find_task(const Call& call, const std::string& privilege) {
  const std::string upid = call.text("upid");
  if (!matches("UPID:[^:]+(:[0-9A-Fa-f]{8,9}){3}:[^:[:space:]]+:[^:[:space:]]*:[^:[:space:]]+:",
               upid)) {
    reject("upid", "unable to parse worker upid");
  }
  std::deque<Task>& tasks = call.cluster.tasks;
  const auto task = std::ranges::find(tasks.rbegin(), tasks.rend(), upid, &Task::upid);
  if (task == tasks.rend() || task->host != call.node) reject("upid", "no such task");
  if (!is_own(call, *task)) call.require("/nodes/" + call.node, privilege);
  return *task;
}

Value describe_task(const Task& task) {
  Value row = Value::map({{"upid", task.upid},
                          {"node", task.host},
                          {"pid", task.pid},
                          {"pstart", task.pid * 100},
                          {"starttime", task.start_time},
                          {"type", task.work.type},
                          {"id", task.work.id},
                          {"user", owner_of(task.user)}});
  if (owner_of(task.user) != task.user) {
    row.set("tokenid", task.user.substr(task.user.rfind('!') + 1));
  }
  return row;
}

Value task_status(Call& call) {
  const Task& task = find_task(call, "Sys.Audit");
  Value status = describe_task(task);
  if (!task.is_running()) status.set("exitstatus", task.exit_status);
  return status.set("status", task.is_running() ? "running" : "stopped");
}

/// The page that `start` and `limit` ask for; a limit of 0 is none.
Value page(Call& call, const Value& all) {
  if (!all.empty()) call.extras.set("total", all.size());
  const std::size_t start = number_or(call.parameters, "start", 0);
  const std::size_t limit = number_or(call.parameters, "limit", 50);
  Value part = Value::list();
  for (std::size_t index = start; index < all.size() && (limit == 0 || part.size() < limit);
       ++index) {
    part.push(all[index]);
  }
  return part;
}

Value task_log(Call& call) {
  Value lines = Value::list();
  for (const std::string& line : find_task(call, "Sys.Audit").log) {
    lines.push(Value::map({{"n", lines.size() + 1}, {"t", line}}));
  }
  if (lines.empty()) lines.push(Value::map({{"n", 1}, {"t", "no content"}}));
  return page(call, lines);
}

Value stop_task(Call& call) {
  interrupt_task(call.cluster, find_task(call, "Sys.Modify"));
  return {};
}

Value list_row(const Task& task) {
  Value row = describe_task(task);
  if (!task.is_running()) row.set("endtime", task.end_time).set("status", task.exit_status);
  return row;
}

bool passes_filters(const Call& call, const Task& task) {
  const std::string source = value_or(call.parameters, "source", "archive");
  const std::string outcome = task.has_failed() ? "error" : task.warnings > 0 ? "warning" : "ok";
  return (source == "all" || task.is_running() == (source == "active")) &&
         value_or(call.parameters, "vmid", task.work.id) == task.work.id &&
         value_or(call.parameters, "typefilter", task.work.type) == task.work.type &&
         contains(to_lower(task.user), to_lower(call.text("userfilter"))) &&
         is_one_of(outcome, split_list(value_or(call.parameters, "statusfilter", outcome))) &&
         (!call.flag("errors") || outcome != "ok") &&
         task.start_time >= number_or(call.parameters, "since", 0) &&
         task.start_time <= number_or(call.parameters, "until", task.start_time);
}

Value node_tasks(Call& call) {
  const bool sees_all = call.may("/nodes/" + call.node, "Sys.Audit");
  Value list = Value::list();
  for (auto task = call.cluster.tasks.rbegin(); task != call.cluster.tasks.rend(); ++task) {
    if (task->host != call.node || !(sees_all || is_own(call, *task))) continue;
    if (!passes_filters(call, *task)) continue;
    Value row = list_row(*task);
    list.push(task->is_running() ? row.set("status", "RUNNING") : row);
  }
  return page(call, list);
}

Value cluster_tasks(Call& call) {
  const bool sees_all = call.may("/", "Sys.Audit");
  Value list = Value::list();
  for (const Task& task : call.cluster.tasks) {
    if (!sees_all && owner_of(task.user) != call.user) continue;
    Value row = list_row(task);
    for (const char* key : {"pid", "pstart"}) row.erase(key);
    list.push(std::move(row));
  }
  return list;
}

}  // namespace

Routes task_routes() {
  const std::string task = "/nodes/{node}/tasks/{upid}";
  return {
      {"GET", "/cluster/tasks", "", "", cluster_tasks},
      {"GET", "/nodes/{node}/tasks",
       "errors:bool limit:int[0..] since:int source:text(archive|active|all) start:int[0..] "
       "statusfilter:text#outcome-list typefilter:text until:int userfilter:text vmid:" +
           vmid_rule,
       "", node_tasks},
      {"GET", task + "/status", "upid:!text", "", task_status},
      {"GET", task + "/log", "upid:!text download:bool limit:int[0..] start:int[0..]", "",
       task_log},
      {"DELETE", task, "upid:!text", "", stop_task},
  };
}

}  // namespace slipway::lab::proxmox
