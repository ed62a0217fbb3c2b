#include "resources/node/roll.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::node {

using engine::Outcome;
using engine::Waiting;

namespace {

/// Two sightings this far apart catch a node that flaps.
constexpr Duration settling_after_restart = 1s;
/// A new config restarts the kubelet or a static pod some seconds after the node has taken it.
constexpr Duration settling_after_service_change = 10s;

bool restarts_a_service(const nodeconfig::FieldChange& change) {
  return change.path.starts_with("cluster.") || change.path.starts_with("machine.kubelet");
}

}  // namespace

Roll::Roll(Machine& machine, factory::Client& factory, bool is_asked_by_name)
    : Resource({machine.cluster().name(), "talos", machine.name()}),
      machine_(machine),
      factory_(factory),
      drain_(machine.cluster(), machine.name()),
      is_asked_by_name_(is_asked_by_name) {
  if (is_asked_by_name) machine.cluster().state().note_for(machine.name(), "reboot", Value::map());
}

engine::Observation Roll::observe() {
  engine::Observation observation = machine_.observe();
  boot_id_ = machine_.is_configured() ? machine_.client().boot_id() : "";
  const std::string asked_during = progress("reboot")["bootId"].text();
  const bool has_booted_since =
      !asked_during.empty() && !boot_id_.empty() && boot_id_ != asked_during;
  if (has_booted_since || machine_.vm().is_stopped()) {
    machine_.cluster().state().note_for(machine_.name(), "reboot", nullptr);
  }
  return observation;
}

Outcome Roll::act(const engine::ReportTransfer& /*report*/) {
  vm::Vm& vm = machine_.vm();
  if (vm.state() != vm::Vm::State::ours) {
    return engine::Failed{
        Error(vm.label() + " was deleted during this run", "run `slipway apply`")};
  }
  const Work todo = work();
  if (!todo.exists() && !is_under_way()) return engine::Done{};
  if (auto outcome = vm.unsettled()) return *outcome;
  if (auto outcome = await_upgrade(todo)) return *outcome;
  if (!vm.is_running()) return power_cycle(todo);
  if (!todo.exists()) return finish();
  if (has_power_cycled_ && !machine_.is_configured()) return await_return(machine_.condition());
  if (auto outcome = make_way(todo)) return *outcome;
  try {
    if (!todo.image.empty()) return upgrade();
    if (todo.changes_config || progress("roll")["staged"].is_true()) {
      if (auto outcome = send_config()) return *outcome;
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::failed) throw;
    return abandon(error);
  }
  return power_cycle(todo);
}

std::optional<Outcome> Roll::make_way(const Work& work) {
  if (has_made_way_) return std::nullopt;
  Cluster& cluster = machine_.cluster();
  // A config that the node would refuse must cost no drain. After an upgrade it may judge
  // otherwise.
  if (!is_under_way() && work.changes_config && work.image.empty()) {
    machine_.client().dry_run(machine_.wanted_config().text());
  }
  const bool has_joined = cluster.state().has_joined(machine_.name());
  const Disturbance disturbance{
      work.restarts() ? Disturbance::Kind::restart : Disturbance::Kind::live_change,
      machine_.spec().cluster.find_pool(machine_.spec().node.pool)->max_unavailable,
      is_asked_by_name_};
  // Asked again at every step of the drain, so the answer is fresh when the node goes down.
  if (cluster.state().is_initialised() && (has_joined || machine_.is_control_plane())) {
    if (auto waiting = await_sparable(cluster, machine_.vm().record(), disturbance))
      return *waiting;
  }
  if (!is_under_way()) record("roll", Value::map({{"restarts", work.restarts()}}));
  if (!work.restarts()) return std::nullopt;
  try {
    if (auto outcome = has_joined ? drain_.step() : std::nullopt) {
      if (std::holds_alternative<engine::Failed>(*outcome)) record("roll", nullptr);
      return outcome;
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::transient || !is_asked_by_name_) throw;
  }
  has_made_way_ = true;
  settling_time_ = settling_after_restart;
  return std::nullopt;
}

std::optional<Outcome> Roll::await_upgrade(const Work& work) {
  const Value sent_during = progress("roll")["upgradeBootId"];
  if (sent_during.is_null() || !machine_.vm().is_running()) return std::nullopt;
  if (!machine_.is_configured()) {
    return is_asked_by_name_ ? std::nullopt : std::optional(await_return(machine_.condition()));
  }
  const bool has_rebooted = boot_id_ != sent_during.text();
  if (!has_rebooted &&
      (has_sent_upgrade_ || machine_.client().machine_status().stage != talos::Stage::running)) {
    return await_return("it is upgrading");
  }
  if (has_rebooted && !work.image.empty()) {
    if (const auto why = machine_.why_not_serving()) return await_return(*why);
  }
  Value roll = progress("roll");
  roll.erase("upgradeBootId");
  record("roll", roll);
  if (!has_rebooted || work.image.empty()) return std::nullopt;
  return abandon(
      Error(fmt::format("the upgrade failed, and the node fell back to Talos {}",
                        machine_.version().str()),
            "it is back in service, and no later node was touched; its console shows why"));
}

Outcome Roll::upgrade() {
  const nodeconfig::TalosImage image = machine_.image();
  factory_.submit(nodeconfig::schematic_for(machine_.spec().node.talos).text(), image.schematic_id);
  record("roll", progress("roll").set("upgradeBootId", boot_id_));
  machine_.client().upgrade(image.installer());
  has_sent_upgrade_ = true;
  return await_return("it is upgrading");
}

/// nullopt when a power cycle comes next.
std::optional<Outcome> Roll::send_config() {
  if (!machine_.is_configured()) return std::nullopt;
  const auto& changes = machine_.config_changes();
  if (has_sent_config_) {
    if (!progress("reboot").is_null() || changes.empty()) return std::nullopt;
    return Waiting{"the node to show its new config", changes.front().str(), 2min};
  }
  const bool stages = nodeconfig::needs_reboot(changes) || !progress("reboot").is_null();
  const Secret config = machine_.wanted_config().text();
  if (stages) {
    machine_.cluster().state().note_for(machine_.name(), "reboot",
                                        Value::map({{"bootId", boot_id_}}));
  }
  record("roll", progress("roll").set("staged", stages));
  try {
    machine_.client().apply(config,
                            stages ? talos::ApplyMode::staged : talos::ApplyMode::no_reboot);
  } catch (const talos::RebootRequired&) {
    // Remembered, so that this step and every later plan show the restart.
    record("reboot", Value::map());
    return Waiting{.what = "another look", .seen = "the node needs a restart for this config"};
  }
  has_sent_config_ = true;
  if (stages) return std::nullopt;
  if (std::ranges::any_of(changes, restarts_a_service))
    settling_time_ = settling_after_service_change;
  return Waiting{.what = "the node to show its new config", .limit = 2min};
}

Outcome Roll::power_cycle(const Work& work) {
  vm::Vm& vm = machine_.vm();
  if (vm.is_running()) {
    if (has_power_cycled_) {
      return abandon(
          Error("a restart did not bring the change about: " + diff().changes.at(0).reason,
                "compare the VM's Hardware and Options pages with the fleet file"));
    }
    if (work.needs_reboot && !boot_id_.empty())
      record("reboot", Value::map({{"bootId", boot_id_}}));
    return vm.stop(machine_.is_configured());
  }
  has_power_cycled_ = true;
  if (work.hardware.with_data_loss.has_work()) {
    return vm.adjust(machine_.spec(), work.hardware.with_data_loss, true);
  }
  if (work.hardware.after_restart.has_work())
    return vm.adjust(machine_.spec(), work.hardware.after_restart);
  return vm.start();
}

Outcome Roll::finish() {
  if (!machine_.is_configured()) return await_return(machine_.condition());
  if (machine_.cluster().state().has_joined(machine_.name())) {
    if (const auto why = machine_.why_not_serving()) {
      working_since_.reset();
      return await_return(*why);
    }
    const Duration now = machine_.cluster().outside().clock.elapsed();
    if (!working_since_) working_since_ = now;
    if (now - *working_since_ < settling_time_) return await_return("checking that it stays up");
  }
  drain_.uncordon();
  machine_.vm().settle(machine_.spec());
  record("roll", nullptr);
  return engine::Done{"changed, and working"};
}

Outcome Roll::abandon(const Error& error) {
  drain_.uncordon();
  record("roll", nullptr);
  return engine::Failed{error};
}

Waiting Roll::await_return(const std::string& seen) const {
  return {
      .what = "the node to come back",
      .seen = seen,
      .limit = 20min,
      .hint = fmt::format("the roll stops here, with no later node touched; look at the console "
                          "of {}, then run `slipway apply` to go on",
                          machine_.vm().label())};
}

Value Roll::progress(std::string_view key) const {
  return machine_.cluster().state().of_node(machine_.name(), key);
}

void Roll::record(std::string_view key, const Value& value) {
  machine_.cluster().state().commit_for(machine_.name(), key, value);
}

}  // namespace slipway::node
