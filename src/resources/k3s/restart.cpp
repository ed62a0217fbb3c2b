#include "resources/k3s/restart.hpp"

#include "base/text.hpp"
#include "resources/node/health.hpp"

namespace slipway::k3s {

using engine::Disruption;
using engine::Outcome;

Restart::Restart(Machine& machine, bool is_asked_by_name)
    : Resource({machine.cluster().name(), "vm", machine.name()}),
      machine_(machine),
      drain_(machine.cluster(), machine.name()),
      evacuation_(machine.cluster(), machine.vm()),
      is_asked_by_name_(is_asked_by_name) {
  if (is_asked_by_name) machine.cluster().state().note_for(machine.name(), "reboot", Value::map());
}

vm::HardwareDiff Restart::hardware() const {
  const vm::Vm& vm = machine_.vm();
  // `slipway reboot` only restarts.
  if (vm.state() != vm::Vm::State::ours || is_asked_by_name_) return {};
  return vm::diff_hardware(machine_.spec(), vm.record(), vm.config());
}

bool Restart::is_under_way() const {
  return !progress("roll").is_null() || (!is_asked_by_name_ && evacuation_.is_under_way()) ||
         // An upgrade ends its own drain.
         (drain_.is_under_way() && machine_.cluster().state().get({"kubernetesTarget"}).is_null());
}

engine::Diff Restart::diff() const {
  if (machine_.vm().is_condemned()) return {};
  const vm::HardwareDiff changes = hardware();
  engine::Diff diff;
  const auto add = [&](const std::vector<std::string>& fields, Disruption cost) {
    if (!fields.empty())
      diff.changes.push_back({address(), engine::Action::update, join(fields, ", "), cost, fields});
  };
  // A stopped VM gets these before it is started.
  if (machine_.vm().is_running()) add(changes.after_restart.fields, Disruption::restart);
  add(changes.with_data_loss.fields, Disruption::data_loss);
  if (!diff.changes.empty()) return diff;
  if (!progress("reboot").is_null()) {
    add({"a restart was asked for"}, Disruption::restart);
  } else if (!progress("roll").is_null()) {
    add({"an earlier run left its restart half done"}, Disruption::restart);
  } else if (is_under_way()) {
    add({"an earlier run began to empty it"}, Disruption::none);
  }
  return diff;
}

Outcome Restart::act(const engine::ReportTransfer& /*report*/) {
  vm::Vm& vm = machine_.vm();
  if (vm.state() != vm::Vm::State::ours)
    return engine::Failed{
        Error(vm.label() + " was deleted during this run", "run `slipway apply`")};
  const vm::HardwareDiff changes = hardware();
  const bool has_work = !changes.after_restart.fields.empty() ||
                        changes.with_data_loss.has_work() || !progress("reboot").is_null();
  if (!has_work && !is_under_way()) return engine::Done{};
  if (auto outcome = vm.unsettled()) return *outcome;
  if (!vm.is_running()) return start(changes);
  if (!has_work) return finish();
  if (has_started_) {
    drain_.uncordon();
    record(nullptr);
    return engine::Failed{
        Error("a restart did not bring the change about: " + diff().changes.at(0).reason,
              "compare the VM's Hardware and Options pages with the fleet file")};
  }
  if (auto outcome = make_way(changes)) return *outcome;
  return vm.stop(true);
}

std::optional<Outcome> Restart::make_way(const vm::HardwareDiff& changes) {
  node::Cluster& cluster = machine_.cluster();
  const vm::Spec& spec = machine_.spec();
  const bool has_joined = cluster.state().has_joined(machine_.name());
  const node::Disturbance disturbance{node::Disturbance::Kind::restart,
                                      spec.cluster.find_pool(spec.node.pool)->max_unavailable,
                                      is_asked_by_name_};
  if (cluster.state().is_initialised() && (has_joined || machine_.is_server())) {
    if (auto waiting = node::await_sparable(cluster, machine_.vm().record(), disturbance))
      return *waiting;
  }
  // Only here, so that a retry of the shutdown asks again whether the node can be spared.
  if (has_made_way_) return std::nullopt;
  Value roll = Value::map({{"restarts", true}});
  if (progress("roll").is_null()) record(roll);
  const std::vector<std::string>& leaving = changes.with_data_loss.deletions;
  try {
    // Data is copied from the node's own pods, so this comes before the drain.
    if (auto waiting = has_joined ? evacuation_.clear_disks(leaving) : std::nullopt)
      return *waiting;
    if (auto outcome = has_joined ? drain_.step() : std::nullopt) {
      if (!std::holds_alternative<engine::Failed>(*outcome)) return outcome;
      if (is_asked_by_name_) cluster.state().note_for(machine_.name(), "reboot", nullptr);
      record(nullptr);
      return outcome;
    }
    if (const auto node = has_joined ? machine_.find_node() : std::nullopt)
      roll.set("bootId", node->boot_id);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::transient || !leaving.empty() ||
        !node::may_go_blind(cluster, machine_.vm().record(), disturbance))
      throw;
  }
  record(roll);
  has_made_way_ = true;
  return std::nullopt;
}

Outcome Restart::start(const vm::HardwareDiff& changes) {
  vm::Vm& vm = machine_.vm();
  machine_.cluster().state().note_for(machine_.name(), "reboot", nullptr);
  // A VM that someone else stopped has not been emptied, so it must first come back whole.
  if (has_made_way_ && changes.with_data_loss.has_work())
    return vm.adjust(machine_.spec(), changes.with_data_loss, true);
  if (changes.after_restart.has_work()) return vm.adjust(machine_.spec(), changes.after_restart);
  has_started_ = has_made_way_;
  if (!progress("roll")["stopped"].is_true()) record(progress("roll").set("stopped", true));
  return vm.start();
}

Outcome Restart::finish() {
  if (machine_.cluster().state().has_joined(machine_.name())) {
    // If the change was taken back before the VM stopped, that boot goes on.
    const Value roll = progress("roll");
    const std::string ended = roll["stopped"].is_true() ? roll["bootId"].text() : "";
    if (const auto why = machine_.why_not_serving(ended)) {
      working_since_.reset();
      return machine_.await("the node to come back", *why);
    }
    // Two sightings catch a node that flaps.
    const Duration now = machine_.cluster().outside().clock.elapsed();
    if (!working_since_) working_since_ = now;
    if (now - *working_since_ < 1s)
      return machine_.await("the node to come back", "checking that it stays up");
    node::note_disturbance_over(machine_.cluster());
  }
  drain_.uncordon();
  if (!is_asked_by_name_) {
    if (auto waiting = evacuation_.conclude(machine_.spec().node.machine)) return *waiting;
    machine_.vm().settle(machine_.spec());
  }
  record(nullptr);
  return engine::Done{"restarted, and working"};
}

Value Restart::progress(std::string_view key) const {
  return machine_.cluster().state().of_node(machine_.name(), key);
}

void Restart::record(const Value& roll) {
  machine_.cluster().state().commit_for(machine_.name(), "roll", roll);
}

}  // namespace slipway::k3s
