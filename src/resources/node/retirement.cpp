#include "resources/node/retirement.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "clients/proxmox/property_string.hpp"
#include "resources/node/etcd.hpp"
#include "resources/node/k3s_etcd.hpp"

namespace slipway::node {

using engine::Disruption;
using engine::Outcome;
using engine::Waiting;

namespace {

/// k3s shows a member only on its Node, which comes after it. Stopping a server in between would
/// leave etcd a voter that slipway cannot see or remove, so one that has just started gets time.
bool may_be_joining_unseen(Cluster& cluster, const vm::Vm& vm) {
  constexpr Duration time_to_join = 10min;
  const vm::VmRecord& record = vm.record();
  if (!is_k3s(cluster) || record.role != fleet::Role::control_plane || !vm.is_running() ||
      cluster.state().has_joined(record.node) ||
      observe_k3s_etcd(cluster).find(record.node, "") != nullptr) {
    return false;
  }
  const Value status = vm.api().get(
      fmt::format("/nodes/{}/qemu/{}/status/current", percent_encode(record.host), record.vmid));
  return status["uptime"].to_int().value_or(0) * 1s < time_to_join;
}

/// A k3s server that has lost its member joins again within seconds, and a stop is a task that may
/// come later than that and take a voter with it. Pulling the cable takes effect within the call.
std::optional<Outcome> unplug(vm::Vm& vm) {
  const std::string slot = vm.record().nics.at(vm::primary).key();
  auto nic = proxmox::PropertyString::parse(vm.config()[slot]);
  if (!vm.is_running() || vm.config()[slot].empty() || nic.get("link_down") == "1")
    return std::nullopt;
  vm.commit();
  vm.calls().set({{slot, nic.set("link_down", "1").str()}});
  return Waiting{.what = "Proxmox to show the change", .limit = 2min};
}

}  // namespace

Retirement::Retirement(Cluster& cluster, vm::Vm& vm, Terms terms)
    : Resource({cluster.name(), "vm", vm.record().node}),
      cluster_(cluster),
      vm_(vm),
      terms_(std::move(terms)),
      drain_(cluster, vm.record().node),
      evacuation_(cluster, vm) {
  if (!terms_.successor) return;
  vm.condemn();
  succession_.emplace(vm, terms_.successor->vmid);
}

void Retirement::observe_surroundings() {
  snapshots_ = vm_.snapshots();
  if (succession_) succession_->observe();
}

/// With a first-boot ISO a VM joins by itself, whether or not a run lived to see it start.
bool Retirement::may_have_joined() const {
  const vm::Phase phase = vm_.record().phase;
  return phase == vm::Phase::built || (phase == vm::Phase::requested && vm_.record().seed);
}

stake::Files Retirement::files() const {
  if (vm_.is_gone() || !may_have_joined()) return {};
  return {.nodes = {cluster_.state().hostname_of(address().name)},
          .are_replicas_moved = vm_.is_running() && !cluster_.is_restoring()};
}

engine::Observation Retirement::survey() {
  observe_surroundings();
  if (!vm_.last_observation().is_unknown()) stake_.survey(cluster_.surveyed_stake(), files());
  return vm_.last_observation();
}

engine::Observation Retirement::observe() {
  engine::Observation seen = vm_.observe();
  observe_surroundings();
  // Once it is drained nothing new can come to it, and the API may be going with it.
  if (seen.is_unknown() || cluster_.state().node(address().name).is_retiring) return seen;
  return stake_.observe(cluster_.started_kube(), files()).value_or(seen);
}

engine::Diff Retirement::diff() const {
  engine::Change change{address(), engine::Action::remove, terms_.reason, {}, terms_.fields};
  if (terms_.successor)
    change.action = vm_.is_gone() ? engine::Action::create : engine::Action::replace;
  if (!vm_.is_gone() && !terms_.is_stand_in) {
    const bool has_data = vm_.record().phase == vm::Phase::built &&
                          std::ranges::any_of(vm_.record().disks, [](const auto& disk) {
                            return disk.first != vm::primary && disk.second.is_requested;
                          });
    change.disruption = has_data ? Disruption::data_loss : Disruption::restart;
  }
  vm::count_snapshots(change, snapshots_);
  stake::charge(change, stake_.losses());
  engine::Diff diff{.changes = {change}};
  if (succession_) succession_->describe(diff);
  if (const auto objection = vm_.objection_to_removal()) diff.refusals.push_back(*objection);
  return diff;
}

Outcome Retirement::act(const engine::ReportTransfer& /*report*/) {
  if (auto outcome = vm_.unsettled()) return *outcome;
  const std::string node = address().name;
  ClusterState& state = cluster_.state();
  const bool may_be_member =
      state.is_initialised() && may_have_joined() && !cluster_.is_restoring();
  if (cluster_.is_restoring()) state.commit([](Value& data) { data.set("restoring", true); });
  if (may_be_member) {
    if (auto outcome = withdraw()) return *outcome;
  }
  if (auto outcome = succession_ ? succession_->leave() : std::nullopt) return *outcome;
  // The plan has counted its snapshots, and so has the diff just before this step.
  Outcome removal = vm_.remove(
      false, {.takes_snapshots = true, .keeps_vmid = succession_ && succession_->keeps_vmid()});
  if (!std::holds_alternative<engine::Done>(removal)) return removal;

  cluster_.set_control_plane(node, false);
  std::string remark;
  if (may_be_member) {
    try {
      delete_node_object();
      if (auto waiting = let_storage_forget(remark)) return *waiting;
    } catch (const Error& error) {
      // The control planes may be starting in this same run.
      if (error.kind() != ErrorKind::transient) throw;
      return Waiting{"the Kubernetes API, to delete its Node", error.what(), 15min,
                     "mend the control planes, then run the command again"};
    }
  }
  const std::string detail = fmt::format("{} is gone{}{}{}", vm_.label(), vm_.take_warnings(),
                                         std::get<engine::Done>(removal).detail, remark);
  if (terms_.successor) terms_.successor->memberships = vm_.record().memberships;
  state.commit(ClusterState::forgetting(node, terms_.successor));
  if (terms_.successor) {
    vm_.begin_anew(*terms_.successor);
    cluster_.set_control_plane(node, vm_.record().role == fleet::Role::control_plane);
  }
  return engine::Done{detail};
}

std::optional<Outcome> Retirement::withdraw() {
  const vm::VmRecord& record = vm_.record();
  ClusterState& state = cluster_.state();
  const bool hands_over = vm_.is_running() || (terms_.is_stand_in && !vm_.is_gone());
  if (hands_over && !is_drained_ && !state.node(record.node).is_retiring) {
    if (may_be_joining_unseen(cluster_, vm_))
      return Waiting{"it to finish joining etcd, so that it can leave", {}, engine::no_deadline};
    const Disturbance disturbance{Disturbance::Kind::removal, 1, terms_.is_asked_by_name};
    if (auto waiting = await_sparable(cluster_, record, disturbance)) return *waiting;
    if (auto waiting = evacuate()) return *waiting;
    if (auto outcome = drain_.step()) return outcome;
    is_drained_ = true;
  }
  // From here there is no way back, so a later run finishes this even if the file has changed.
  if (!state.node(record.node).is_retiring)
    state.commit_for(record.node, &NodeState::is_retiring, true);
  if (record.role != fleet::Role::control_plane) return std::nullopt;

  Waiting waiting{.what = "etcd to drop its member",
                  .hint =
                      "etcd must have quorum without it: mend the other control planes first, "
                      "or restore a backup"};
  try {
    const auto obstacle =
        leave_etcd(cluster_, record.node, record.address() ? record.address()->str() : "");
    if (!obstacle) return is_k3s(cluster_) ? unplug(vm_) : std::nullopt;
    waiting.seen = *obstacle;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::transient) throw;
    waiting.seen = error.what();
  }
  return waiting;
}

/// A node that is down can hand nothing over. A stand-in is waited for all the same, as no one has
/// agreed to lose what it holds.
std::optional<Waiting> Retirement::evacuate() {
  const auto node = cluster_.node(address().name);
  if (!node || (!node->is_ready && !terms_.is_stand_in) || drain_.is_under_way())
    return std::nullopt;
  return evacuation_.clear_node(terms_.successor.has_value());
}

/// The VM is gone by now, so a Longhorn or Ceph that does not go along must not hold up its
/// successor.
std::optional<Waiting> Retirement::let_storage_forget(std::string& remark) {
  constexpr Duration patience = 5min;
  std::optional<std::string> obstacle;
  try {
    note_disturbance_over(cluster_);
    obstacle = evacuation_.forget_node(terms_.successor.has_value());
  } catch (const kube::StatusError& error) {
    obstacle = error.what();
  }
  if (!obstacle) return std::nullopt;
  const Duration now = cluster_.outside().clock.elapsed();
  if (!forgetting_since_) forgetting_since_ = now;
  if (now - *forgetting_since_ < patience) {
    return Waiting{"Longhorn or Ceph to forget its disks", *obstacle, engine::no_deadline};
  }
  remark = "; remove its old disks in Longhorn or Ceph yourself, as " + *obstacle;
  return std::nullopt;
}

void Retirement::delete_node_object() {
  const auto node = cluster_.node(address().name);
  if (!node || node->machine_uuid != vm_.record().uuid) return;
  cluster_.state().fence();
  cluster_.kube().remove(kube::node_path(node->name), node->uid);
}

}  // namespace slipway::node
