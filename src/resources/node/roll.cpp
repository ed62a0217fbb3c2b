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

constexpr Duration patience_with_silent_node = 20s;

bool restarts_a_service(const nodeconfig::FieldChange& change) {
  return change.path.starts_with("cluster.") || change.path.starts_with("machine.kubelet");
}

/// An installer that the node cannot get, or a config that it would refuse, must cost no drain.
void rehearse(const Machine& machine, factory::Client& factory, bool changes_config,
              bool upgrades) {
  if (upgrades) {
    const nodeconfig::TalosImage image = machine.image();
    factory.submit(nodeconfig::schematic_for(machine.spec().node.talos).text(), image.schematic_id);
    try {
      machine.client().pull_image(talos::ImageStore::system, image.installer());
    } catch (const talos::RpcError& error) {
      if (error.code() != RpcCode::unimplemented) throw;
    }
  } else if (changes_config) {
    // After an upgrade the node may judge otherwise.
    machine.client().dry_run(machine.wanted_config().text());
  }
}

}  // namespace

Roll::Roll(Machine& machine, factory::Client& factory, bool is_asked_by_name)
    : Resource({machine.cluster().name(), "talos", machine.name()}),
      machine_(machine),
      factory_(factory),
      first_config_(machine, false),
      drain_(machine.cluster(), machine.name()),
      evacuation_(machine.cluster(), machine.vm()),
      is_asked_by_name_(is_asked_by_name) {
  // Starting a stopped VM is all the restart that it needs.
  if (is_asked_by_name && machine.vm().is_running()) {
    machine.cluster().state().note_for(machine.name(), "reboot", Value::map());
  }
}

engine::Observation Roll::observe() {
  engine::Observation observation = machine_.observe();
  const auto read_boot_id = [&] {
    return machine_.is_configured() ? machine_.client().boot_id() : "";
  };
  try {
    boot_id_ = read_boot_id();
  } catch (const talos::RpcError&) {
    // It went down between two questions, as a restarting node does.
    machine_.look_inside();
    boot_id_ = read_boot_id();
  }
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
  const Work remaining = work();
  if (!remaining.exists() && !is_under_way()) {
    // What a silent node lacks is unknown, and not nothing.
    if (!machine_.is_configured()) return await_talos();
    return engine::Done{};
  }
  if (auto outcome = vm.unsettled()) return *outcome;
  if (auto outcome = await_upgrade(remaining)) return *outcome;
  if (!vm.is_running()) return power_cycle(remaining);
  if (!remaining.exists()) return finish();
  // A restart that an earlier run began may be what keeps it silent.
  const bool may_be_booting = has_power_cycled_ || progress("reboot").contains("bootId");
  if (may_be_booting && !machine_.is_configured()) return await_return(machine_.condition());
  if (auto outcome = make_way(remaining)) return *outcome;
  try {
    if (!remaining.image.empty()) return upgrade();
    if (remaining.changes_config || (follows_file() && progress("roll")["staged"].is_true())) {
      if (auto outcome = send_config()) return *outcome;
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::failed) throw;
    return abandon(error);
  }
  return power_cycle(remaining);
}

std::optional<Outcome> Roll::make_way(const Work& work) {
  Cluster& cluster = machine_.cluster();
  if (!is_under_way() && !has_rehearsed_) {
    rehearse(machine_, factory_, work.changes_config, !work.image.empty());
    has_rehearsed_ = machine_.is_configured();
  }
  const bool has_joined = cluster.state().has_joined(machine_.name());
  const Disturbance disturbance{
      work.restarts() ? Disturbance::Kind::restart : Disturbance::Kind::live_change,
      machine_.spec().cluster.find_pool(machine_.spec().node.pool)->max_unavailable,
      is_asked_by_name_};
  // Asked again before every move and every retry, so the answer is fresh when the node goes down.
  if (cluster.state().is_initialised() && (has_joined || machine_.is_control_plane())) {
    if (auto waiting = await_sparable(cluster, machine_.vm().record(), disturbance))
      return *waiting;
  }
  if (has_made_way_) return std::nullopt;
  if (progress("roll").is_null()) record("roll", Value::map({{"restarts", work.restarts()}}));
  if (!work.restarts()) return std::nullopt;
  try {
    if (auto outcome = has_joined ? empty_node(work) : std::nullopt) return outcome;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::transient || !work.hardware.with_data_loss.deletions.empty() ||
        !may_go_blind(cluster, machine_.vm().record(), disturbance)) {
      throw;
    }
  }
  has_made_way_ = true;
  settling_time_ = settling_after_restart;
  return std::nullopt;
}

std::optional<Outcome> Roll::empty_node(const Work& work) {
  // Data is copied from the node's own pods, so this comes before the drain.
  if (auto waiting = evacuation_.clear_disks(work.hardware.with_data_loss.deletions))
    return *waiting;
  auto outcome = drain_.step();
  if (outcome && std::holds_alternative<engine::Failed>(*outcome)) {
    if (is_asked_by_name_) machine_.cluster().state().note_for(machine_.name(), "reboot", nullptr);
    record("roll", nullptr);
  }
  return outcome;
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
  // An earlier run's upgrade may have failed for a reason that has passed, such as a power cut.
  if (!has_rebooted || work.image.empty() || !has_sent_upgrade_) return std::nullopt;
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
  if (stages) {
    has_power_cycled_ = false;
    return std::nullopt;
  }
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
    // A node that is silent may yet be sound, and only out of reach from here.
    return vm.stop(true, machine_.is_configured() ? 3min : patience_with_silent_node);
  }
  // A VM that someone else stopped has not been emptied, so it must first come back whole.
  has_power_cycled_ = has_made_way_;
  if (has_made_way_ && work.hardware.with_data_loss.has_work()) {
    return vm.adjust(machine_.spec(), work.hardware.with_data_loss, true);
  }
  if (work.hardware.after_restart.has_work())
    return vm.adjust(machine_.spec(), work.hardware.after_restart);
  return vm.start();
}

Outcome Roll::finish() {
  if (machine_.cluster().state().has_joined(machine_.name())) {
    if (const auto why = machine_.why_not_serving()) {
      working_since_.reset();
      return await_return(*why);
    }
    const Duration now = machine_.cluster().outside().clock.elapsed();
    if (!working_since_) working_since_ = now;
    if (now - *working_since_ < settling_time_) return await_return("checking that it stays up");
  }
  if (drain_.is_under_way()) note_disturbance_over(machine_.cluster());
  drain_.uncordon();
  if (follows_file()) {
    if (auto waiting = evacuation_.conclude(machine_.spec().node.machine)) return *waiting;
    machine_.vm().settle(machine_.spec());
  }
  record("roll", nullptr);
  if (!machine_.is_configured()) return await_talos();
  return engine::Done{"changed, and working"};
}

Outcome Roll::await_talos() {
  if (!machine_.cluster().state().has_joined(machine_.name())) return first_config_.configure();
  return await_return(machine_.condition());
}

Outcome Roll::abandon(const Error& error) {
  drain_.uncordon();
  record("roll", nullptr);
  return engine::Failed{error};
}

Waiting Roll::await_return(const std::string& seen) const {
  if (const auto halt = machine_.vm().standstill()) return *halt;
  return {
      .what = "the node to come back",
      .seen = seen,
      .limit = 20min,
      .hint = fmt::format("the roll stops here, with no later node touched; look at the console "
                          "of {}, then run `slipway apply` to go on",
                          machine_.vm().label()),
      .slowest_poll = 5s};
}

Value Roll::progress(std::string_view key) const {
  return machine_.cluster().state().of_node(machine_.name(), key);
}

void Roll::record(std::string_view key, const Value& value) {
  machine_.cluster().state().commit_for(machine_.name(), key, value);
}

}  // namespace slipway::node
