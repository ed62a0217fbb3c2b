#include "capi/machines.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "delivery/objects.hpp"
#include "gitops/capi/objects.hpp"
#include "machine/vm/vm.hpp"

namespace slipway::capi {
namespace {

using delivery::includes;
using engine::Action;
using engine::Disruption;
using engine::Waiting;

constexpr const char* initialised = "ControlPlaneInitialized";

const std::vector<std::string>& watched_kinds() {
  static const std::vector<std::string> kinds = {"Cluster", "ProxmoxCluster", "KubeadmControlPlane",
                                                 "MachineDeployment"};
  return kinds;
}

std::string key_of(const std::string& kind, const Value& object) {
  return kind + " " + object["metadata"]["name"].text();
}

bool is_current(const Value& live, const Value& wanted) {
  return includes(live["spec"], wanted["spec"]) &&
         std::ranges::all_of(wanted["metadata"]["annotations"].entries(), [&](const auto& entry) {
           return live["metadata"]["annotations"][entry.key] == entry.value;
         });
}

/// The parts of a group whose change replaces its machines.
Value makeup_of(const Value& group) {
  const Value& spec = group["spec"];
  if (spec.contains("template")) return spec["template"]["spec"];
  return Value::map({{"version", spec["version"]},
                     {"machine", spec["machineTemplate"]["spec"]},
                     {"config", spec["kubeadmConfigSpec"]}});
}

void check_upgrade(const engine::Address& address, const Value& live, const Value& wanted,
                   engine::Diff& diff) {
  const auto from = Version::parse(live["spec"]["version"].text());
  const auto to = Version::parse(wanted["spec"]["version"].text());
  if (!from || !to || from == to) return;
  if (to->minor < from->minor || to->minor > from->minor + 1) {
    diff.refusals.emplace_back(fmt::format("cluster {} cannot go from Kubernetes {} to {}",
                                           address.cluster, from->str(), to->str()),
                               "kubeadm moves up by one minor at a time, and never down");
  } else if (includes(live["spec"]["machineTemplate"], wanted["spec"]["machineTemplate"]) &&
             // A machine from an image installs its version, in one of these.
             live["spec"]["kubeadmConfigSpec"]["preKubeadmCommands"] ==
                 wanted["spec"]["kubeadmConfigSpec"]["preKubeadmCommands"]) {
    diff.warnings.push_back(
        fmt::format("cluster {} moves to Kubernetes {} with the same `template`, which must hold "
                    "that version's kubeadm and kubelet",
                    address.cluster, to->str()));
  }
}

engine::Change update_of(const engine::Address& address, const Value& live, const Value& wanted) {
  if (wanted["kind"].text().ends_with("Cluster")) {
    return {address, Action::update, "the cluster's network settings change"};
  }
  if (includes(makeup_of(live), makeup_of(wanted))) {
    const bool shrinks = wanted["spec"].contains("replicas") &&
                         wanted["spec"]["replicas"].to_int() < live["spec"]["replicas"].to_int();
    return {address, Action::update,
            shrinks ? "it has fewer machines" : "its size or labels change",
            shrinks ? Disruption::restart : Disruption::none};
  }
  if (wanted["spec"]["rollout"]["strategy"]["type"].text() == "OnDelete") {
    return {address, Action::update, "new machines get a new template; present ones stay"};
  }
  return {address, Action::update, "Cluster API replaces its machines, one at a time",
          Disruption::restart};
}

/// Only for a diagnosis, so a manager that does not answer is one too.
std::string trouble_in(const Manager& manager) {
  try {
    const std::vector<MachineReport> machines = read_machines(manager);
    return machines.empty() ? "Cluster API has made no machine yet" : first_trouble(machines);
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

std::vector<std::string> snapshots_of_machines(const Manager& manager, vm::Inventory& inventory,
                                               const std::string& name) {
  const auto listing = inventory.listing();
  std::vector<std::string> snapshots;
  for (const proxmox::Guest& guest : listing->guests) {
    if (!is_one_of(manager.vm_tag(), guest.tags) || !guest.name.starts_with(name + "-")) continue;
    for (const std::string& snapshot : inventory.snapshots_of(guest.vmid))
      snapshots.push_back(fmt::format("{} (of {})", snapshot, guest.name));
  }
  return snapshots;
}

Resumption::Resumption(const Manager& manager)
    : Resource({manager.cluster(), "machines", manager.cluster()}), manager_(manager) {}

engine::Observation Resumption::observe() {
  try {
    is_paused_ = manager_.is_engine_paused();
  } catch (const Error& error) {
    // Whatever needs that engine says that it is down.
    if (error.kind() != ErrorKind::transient) throw;
    is_paused_ = false;
  }
  return {};
}

engine::Diff Resumption::diff() const {
  if (!is_paused_) return {};
  return {.changes = {{address(), Action::update, "the engine that `destroy` paused goes on"}}};
}

engine::Outcome Resumption::act(const engine::ReportTransfer& /*report*/) {
  if (!is_paused_) return engine::Done{"resumed"};
  manager_.pause_engine(false);
  return Waiting{"the engine's pause to end"};
}

MachineHandover::MachineHandover(const Manager& manager, vm::Inventory& inventory,
                                 const std::vector<Value>& wanted, Clock& clock)
    : Resource({manager.cluster(), "machines", manager.cluster()}),
      manager_(manager),
      inventory_(inventory),
      clock_(clock) {
  for (const Value& object : wanted) {
    const std::string& kind = object["kind"].text();
    if (is_one_of(kind, watched_kinds())) wanted_[key_of(kind, object)] = object;
  }
}

engine::Observation MachineHandover::observe() {
  live_.clear();
  for (const std::string& kind : watched_kinds()) {
    for (const Value& object : manager_.list(kind)) live_[key_of(kind, object)] = object;
  }
  return {};
}

engine::Observation MachineHandover::survey() {
  engine::Observation observation = observe();
  snapshots_.clear();
  for (const engine::Change& change : diff_of_objects().changes) {
    if (change.disruption == Disruption::none) continue;
    const std::string& group = change.address.name;
    snapshots_[group] = snapshots_of_machines(manager_, inventory_, group);
  }
  return observation;
}

engine::Diff MachineHandover::diff_of_objects() const {
  engine::Diff diff;
  for (const auto& [key, wanted] : wanted_) {
    const bool is_group = !wanted["kind"].text().ends_with("Cluster");
    const engine::Address place{manager_.cluster(), "machines", wanted["metadata"]["name"].text()};
    const auto live = live_.find(key);
    if (live == live_.end()) {
      if (wanted["kind"].text() == "ProxmoxCluster" && !live_.contains("Cluster " + place.name)) {
        continue;
      }
      diff.changes.push_back(
          {place, Action::create,
           fmt::format("a {} in cluster {}{}", wanted["kind"].text(), manager_.name(),
                       is_group ? ", whose VMs Cluster API makes" : "")});
    } else if (key.starts_with("Cluster ") &&
               live->second["metadata"].contains("deletionTimestamp")) {
      diff.refusals.emplace_back(
          fmt::format("Cluster API is deleting the machines of cluster {}", manager_.cluster()),
          manager_.is_own()
              ? "wait until it has finished"
              : fmt::format("finish with `slipway destroy -c {}`", manager_.cluster()));
    } else if (!is_current(live->second, wanted)) {
      diff.changes.push_back(update_of(place, live->second, wanted));
      check_upgrade(place, live->second, wanted, diff);
    }
  }
  for (const auto& [key, live] : live_) {
    const bool is_ours =
        live["spec"]["template"]["metadata"]["labels"].contains(machine_pool_label);
    if (wanted_.contains(key) || !is_ours || live["metadata"].contains("deletionTimestamp"))
      continue;
    diff.changes.push_back({{manager_.cluster(), "machines", live["metadata"]["name"].text()},
                            Action::remove,
                            manager_.is_own() ? "its machines are deleted without being drained"
                                              : "its machines are drained and deleted",
                            Disruption::restart});
  }
  return diff;
}

engine::Diff MachineHandover::diff() const {
  engine::Diff diff = diff_of_objects();
  for (engine::Change& change : diff.changes) {
    if (change.disruption != Disruption::none && snapshots_.contains(change.address.name))
      vm::count_snapshots(change, snapshots_.at(change.address.name));
  }
  if (lacks_initialisation()) {
    diff.changes.push_back(
        {address(), Action::update, "Cluster API is told that the control plane runs"});
  }
  return diff;
}

bool MachineHandover::lacks_initialisation() const {
  const auto cluster = live_.find("Cluster " + manager_.cluster());
  return manager_.is_own() && cluster != live_.end() &&
         !delivery::holds(delivery::condition_of(cluster->second, initialised));
}

/// Only a control-plane Machine would set it, and until then no worker counts as ready. Cluster API
/// never lowers it.
void MachineHandover::declare_initialised() const {
  const Value& cluster = live_.at("Cluster " + manager_.cluster());
  Value conditions = Value::list({Value::map({{"type", initialised},
                                              {"status", "True"},
                                              {"reason", "Initialized"},
                                              {"message", "slipway runs the control plane"},
                                              {"lastTransitionTime", format_time(clock_.now())}})});
  for (const Value& other : cluster["status"]["conditions"].items()) {
    if (other["type"].text() != initialised) conditions.push(other);
  }
  Value patch;
  patch.at("metadata").set("resourceVersion", cluster["metadata"]["resourceVersion"]);
  patch.at("status").set("conditions", conditions);
  manager_.api()->patch(manager_.path_of("Cluster", manager_.cluster()) + "/status", patch);
}

engine::Outcome MachineHandover::act(const engine::ReportTransfer& /*report*/) {
  if (const engine::Diff pending = diff_of_objects(); !pending.changes.empty()) {
    return Waiting{.what = fmt::format("its Cluster API objects to reach {}", manager_.name()),
                   .seen = pending.changes.front().address.name + " is not as the file has it",
                   .limit = 15min,
                   .hint = fmt::format("see `slipway status -c {}`", manager_.name()),
                   .slowest_poll = 5s};
  }
  if (!lacks_initialisation()) return engine::Done{"with Cluster API in " + manager_.name()};
  declare_initialised();
  return Waiting{"the Cluster to count as initialised"};
}

ControlPlaneReady::ControlPlaneReady(const Manager& manager, node::LiveCluster& cluster,
                                     std::string url)
    : Step({cluster.name(), "api", cluster.name()}),
      manager_(manager),
      cluster_(cluster),
      url_(std::move(url)) {}

engine::Outcome ControlPlaneReady::act(const engine::ReportTransfer& /*report*/) {
  try {
    cluster_.kube_at(url_)->require_ready();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::transient) throw;
    const std::string trouble = trouble_in(manager_);
    return Waiting{.what = "Cluster API to start the control plane",
                   .seen = trouble.empty() ? error.what() : trouble,
                   .limit = 30min,
                   .hint = manager_.where_to_look(),
                   .slowest_poll = 10s};
  }
  if (!cluster_.state().is_initialised()) {
    cluster_.state().commit([](auto& it) { it.init.is_done = true; });
  }
  return engine::Done{"ready at " + url_};
}

std::string why_not_ready(const Manager& manager, const Group& group) {
  const bool is_worker = group.pool.role == fleet::Role::worker;
  const auto live =
      manager.get(is_worker ? "MachineDeployment" : "KubeadmControlPlane", group.name);
  if (!live) return fmt::format("is not in cluster {}", manager.name());
  const Value& status = (*live)["status"];
  const auto count = [&](const char* key) { return status[key].to_int().value_or(0); };
  if (count("readyReplicas") < group.min) {
    return fmt::format("has {} of {} machines ready", count("readyReplicas"), group.min);
  }
  if (manager.is_own() || count("replicas") == 0) return "";
  if (count("observedGeneration") < (*live)["metadata"]["generation"].to_int()) {
    return "has a change that Cluster API has not seen";
  }
  if (count("upToDateReplicas") < count("replicas") || count("replicas") > group.max) {
    return fmt::format("has {} of {} machines up to date", count("upToDateReplicas"),
                       count("replicas"));
  }
  return "";
}

MachinesReady::MachinesReady(const Manager& manager, std::vector<Group> groups)
    : Step({manager.cluster(), "rollout", manager.cluster()}),
      manager_(manager),
      groups_(std::move(groups)) {}

engine::Outcome MachinesReady::act(const engine::ReportTransfer& /*report*/) {
  for (const Group& group : groups_) {
    const std::string why = why_not_ready(manager_, group);
    if (why.empty()) continue;
    // The counts are in the text, so each step forward starts a new deadline.
    return Waiting{.what = fmt::format("{}, which {}", group.name, why),
                   .seen = trouble_in(manager_),
                   .limit = 40min,
                   .hint = manager_.where_to_look(),
                   .slowest_poll = 10s};
  }
  return engine::Done{"its machines are ready"};
}

}  // namespace slipway::capi
