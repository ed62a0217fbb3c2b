#include "resources/node/teardown.hpp"

#include <fmt/core.h>

#include "resources/vm/vm_resource.hpp"

namespace slipway::node {

Teardown::Teardown(const std::string& cluster, ClusterState& state, vm::Vm& vm)
    : Resource({cluster, "vm", vm.record().node}), state_(state), vm_(vm) {}

engine::Diff Teardown::diff() const {
  engine::Diff diff;
  if (vm_.state() == vm::Vm::State::foreign && vm_.record().phase != vm::Phase::assigned) {
    diff.warnings.push_back(fmt::format("VMID {} of {} now belongs to {}, which is left alone",
                                        vm_.record().vmid, address().name, vm_.holder()));
  }
  if (vm_.is_gone() && vm_.record().seed)
    diff.changes.push_back({address(), engine::Action::remove, "its first-boot ISO"});
  if (vm_.is_gone()) return diff;
  diff.changes.push_back({address(), engine::Action::remove, vm_.label() + ", with its disks",
                          engine::Disruption::data_loss});
  if (const auto objection = vm_.objection_to_removal()) diff.refusals.push_back(*objection);
  return diff;
}

engine::Outcome Teardown::act(const engine::ReportTransfer& /*report*/) {
  if (auto outcome = vm_.unsettled()) return *outcome;
  engine::Outcome outcome = vm_.remove(false, {.takes_snapshots = true});
  if (auto* done = std::get_if<engine::Done>(&outcome)) {
    done->detail = fmt::format("{} is gone{}{}", vm_.label(), vm_.take_warnings(), done->detail);
    state_.commit(ClusterState::forgetting(address().name));
  }
  return outcome;
}

std::vector<std::string> Teardown::claims() const { return {vm::host_limit(vm_.record().host)}; }

StateRemoval::StateRemoval(const std::string& cluster, ClusterState& state)
    : Resource({cluster, "secrets", cluster}), state_(state) {}

engine::Diff StateRemoval::diff() const {
  return {.changes = {{address(), engine::Action::remove, "its CAs, tokens and state",
                       engine::Disruption::data_loss}}};
}

engine::Outcome StateRemoval::act(const engine::ReportTransfer& /*report*/) {
  state_.commit([](Value& data) { data = Value(); });
  return engine::Done{"forgotten"};
}

}  // namespace slipway::node
