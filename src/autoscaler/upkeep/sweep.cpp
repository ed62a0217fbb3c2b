#include "autoscaler/upkeep/sweep.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "autoscaler/seeds.hpp"
#include "autoscaler/upkeep/rollout.hpp"
#include "base/text.hpp"

namespace slipway::autoscaler {
namespace {

/// Deleting a VM frees its disks, which takes the storage's lock.
constexpr int deletions_per_host = 2;
/// For a call that the provider had already recorded to reach Proxmox.
constexpr Duration last_call_patience = 10s;

}  // namespace

MarkedVms find_on_demand_vms(vm::Inventory& inventory, const node::ClusterState& state,
                             const vm::Owner& owner, const std::function<bool(int)>& is_known) {
  std::map<std::string, int> disk_counts;
  for (const auto& [name, pool] : ProviderState::in(state.read()).pools)
    disk_counts[name] = pool.disks;
  return find_marked_vms(inventory.api(), *inventory.fresh_listing(), owner, held_allotment(state),
                         disk_counts, is_known);
}

Sweep::Sweep(node::LiveCluster& cluster, vm::Inventory& inventory, vm::Owner owner, bool lives_on)
    : Resource({cluster.name(), "autoscaler", cluster.name()}),
      cluster_(cluster),
      inventory_(inventory),
      owner_(std::move(owner)),
      lives_on_(lives_on),
      drain_(cluster) {}

engine::Observation Sweep::observe() {
  if (!has_surveyed_) {
    try {
      take_note(look_at_record(cluster_));
    } catch (const Error&) {
      if (lives_on_) throw;
    }
  }
  has_searched_last_ = std::ranges::all_of(targets_, &Target::is_done);
  if (!has_surveyed_ || has_searched_last_) {
    const MarkedVms marked =
        find_on_demand_vms(inventory_, cluster_.state(), owner_, [&](int vmid) {
          return std::ranges::any_of(targets_, [&](const Target& target) {
            return !target.is_done && target.vm.record().vmid == vmid;
          });
        });
    for (const Instance& instance : marked.found) take_note(instance);
    doubts_ = marked.doubts;
  }
  if (!std::exchange(has_surveyed_, true)) {
    for (Target& target : targets_) {
      target.vm.survey();
      if (auto names = lives_on_ ? target.vm.snapshots() : std::vector<std::string>();
          !names.empty())
        snapshots_[target.instance.name] = std::move(names);
      const std::string& name = target.instance.name;
      if (lives_on_) stakes_[name].survey(cluster_.surveyed_stake(), {{name}});
    }
  } else if (const std::vector<Target*> next = next_targets(); lives_on_ && !next.empty()) {
    const std::string& name = next.front()->instance.name;
    if (auto unknown = stakes_[name].observe(&cluster_.kube(), {{name}})) return *unknown;
  }
  return {};
}

void Sweep::take_note(const std::optional<Record>& record) {
  if (!record) return;
  for (const auto& [name, instance] : record->instances) {
    if (instance->vm) take_note(*instance);
  }
}

void Sweep::take_note(const Instance& instance) {
  // A later record of it knows more, such as that its create was sent.
  targets_.remove_if([&](const Target& target) { return target.instance.name == instance.name; });
  targets_.push_back({instance, vm::Vm(inventory_, *this, owner_, *instance.vm)});
}

engine::Diff Sweep::diff() const {
  using engine::Action, engine::Disruption;
  engine::Diff diff;
  diff.changes.push_back({address(), Action::remove,
                          lives_on_ ? "no pool is autoscaled any more"
                                    : "it is stopped, and each node that it has added goes",
                          lives_on_ ? Disruption::restart : Disruption::data_loss});
  for (const Target& target : targets_) {
    if (target.is_done || target.vm.is_gone()) continue;
    diff.changes.push_back({{cluster_.name(), "vm", target.instance.name},
                            Action::remove,
                            target.vm.label() + ", an on-demand node",
                            lives_on_ ? cost_of_removing(target.instance) : Disruption::data_loss});
    if (snapshots_.contains(target.instance.name))
      vm::count_snapshots(diff.changes.back(), snapshots_.at(target.instance.name));
    if (const auto watch = stakes_.find(target.instance.name); watch != stakes_.end())
      stake::charge(diff.changes.back(), watch->second.losses());
    if (const auto objection = target.vm.objection_to_removal())
      diff.refusals.push_back(*objection);
  }
  for (const std::string& doubt : doubts_)
    diff.warnings.push_back(
        fmt::format("{}, and may be an on-demand node of {}", doubt, cluster_.name()));
  return diff;
}

engine::Outcome Sweep::stop_provider() {
  const Duration now = cluster_.outside().clock.elapsed();
  if (!stopped_at_) {
    std::optional<Record> record;
    try {
      record = give_orders(cluster_, [](Orders& orders) { orders.is_stopped = true; });
    } catch (const Error& error) {
      // The provider cannot act without the API, which is about to go for good.
      if (lives_on_ || error.kind() == ErrorKind::locked) throw;
    }
    take_note(record);
    const bool is_building = std::ranges::any_of(
        targets_, [](const Target& target) { return target.instance.stage == Stage::building; });
    if (!is_building) return engine::Done{"stopped"};
    stopped_at_ = now;
  }
  if (now - *stopped_at_ < last_call_patience)
    return engine::Waiting{"the provider's last calls to arrive"};
  return engine::Done{"stopped"};
}

std::vector<Sweep::Target*> Sweep::next_targets() {
  std::vector<Target*> next;
  std::map<std::string, int> on_host;
  for (Target& target : targets_) {
    if (target.is_done || ++on_host[target.vm.record().host] > deletions_per_host) continue;
    next.push_back(&target);
    if (lives_on_) break;
  }
  return next;
}

engine::Outcome Sweep::act(const engine::ReportTransfer& /*report*/) {
  const std::vector<Target*> next = next_targets();
  std::optional<engine::Outcome> waiting;
  for (Target* target : next) {
    engine::Outcome outcome = remove(*target);
    if (std::holds_alternative<engine::Failed>(outcome)) return outcome;
    target->is_done = std::holds_alternative<engine::Done>(outcome);
    if (auto* wait = std::get_if<engine::Waiting>(&outcome); wait != nullptr && !waiting) {
      // Each node's wait has a deadline of its own.
      if (!contains(wait->what, target->instance.name))
        wait->what += " (" + target->instance.name + ")";
      waiting = outcome;
    }
  }
  if (waiting) return *waiting;
  if (!next.empty() || !has_searched_last_)
    return engine::Waiting{.what = "the next node", .limit = engine::no_deadline};
  if (!doubts_.empty()) {
    return engine::Waiting{
        "every VMID of the on-demand nodes to be seen", join(doubts_, "; "), 2min,
        "bring that host back, or let that task end, then run the command again"};
  }
  if (auto outcome = remove_lost_seed()) return *outcome;
  cluster_.state().commit([](auto& it) { it.autoscaler = {}; });
  return engine::Done{counted(targets_.size(), "on-demand node") + " gone"};
}

/// One whose VM was yet to be made, and that no record told of.
std::optional<engine::Outcome> Sweep::remove_lost_seed() {
  const std::string storage = ProviderState::in(cluster_.state().read()).seed_storage;
  if (storage.empty()) return std::nullopt;
  seed_removal_.poll(inventory_.api());
  if (auto outcome = seed_removal_.unsettled()) return outcome;
  const auto seeds = find_seeds(inventory_, owner_.cluster_id, storage);
  if (seeds.empty()) return std::nullopt;
  cluster_.state().fence();
  return seed_removal_.start(proxmox::delete_file(inventory_.api(), seeds.front()));
}

engine::Outcome Sweep::remove(Target& target) {
  if (const engine::Observation seen = target.vm.observe(); seen.is_unknown())
    return engine::Waiting{"an answer", seen.why, std::max<Duration>(seen.patience, 1s), seen.hint};
  if (auto outcome = target.vm.unsettled()) return *outcome;
  if (lives_on_ && target.vm.is_running() && !target.is_drained) {
    if (auto outcome = drain_.step(target.instance)) return *outcome;
    target.is_drained = true;
  }
  engine::Outcome outcome = target.vm.remove(
      {.takes_snapshots = !lives_on_ || snapshots_.contains(target.instance.name)});
  if (!lives_on_ || !std::holds_alternative<engine::Done>(outcome)) return outcome;
  const auto node = kube::get_node(cluster_.kube(), target.instance.name);
  if (node && node->machine_uuid == target.vm.record().uuid)
    cluster_.kube().remove(kube::node_path(node->name), node->uid);
  drain_.finish();
  return outcome;
}

}  // namespace slipway::autoscaler
