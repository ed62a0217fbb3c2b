#include "compose/restoration.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "resources/node/volume_slots.hpp"
#include "resources/vm/adoption.hpp"

namespace slipway::compose {
namespace {

/// By what the node says now. Where it is silent, the backup counts for the disks that the file
/// still has: the slot of any other may since have been given to a new one.
std::map<std::string, int> known_slots(node::Cluster& cluster, const vm::FoundVm& found,
                                       const vm::VmRecord* earlier, std::optional<Ipv4> address) {
  std::map<std::string, int> slots;
  try {
    const talos::Client client = cluster.talos(address ? address->str() : "").with_timeout(3s);
    if (address && client.machine_uuid() == found.uuid()) slots = node::volume_slots(client);
  } catch (const talos::RpcError&) {
    // Its disks that stay unknown count as someone else's, and so are never deleted.
  }
  if (earlier == nullptr) return slots;
  for (const auto& [name, disk] : earlier->disks) {
    const auto is_taken = [&slot = disk.slot](const auto& entry) { return entry.second == slot; };
    if (disk.is_requested && std::ranges::none_of(slots, is_taken)) slots.emplace(name, disk.slot);
  }
  return slots;
}

/// The record of a VM that carries the cluster's marker.
vm::VmRecord present_record(Workspace& workspace, const vm::Spec& spec, const vm::FoundVm& found,
                            const vm::VmRecord* earlier) {
  std::optional<Ipv4> address = earlier != nullptr ? earlier->address() : spec.node.address;
  for (const Ipv4 candidate : vm::likely_addresses(workspace.proxmox(), found)) {
    if (!address && candidate != spec.cluster.network.vip) address = candidate;
  }
  vm::VmRecord record =
      vm::record_of(spec, found, address,
                    known_slots(workspace.cluster(spec.cluster.name), found, earlier, address));
  record.nonce = found.own_marker()->nonce;
  if (earlier == nullptr) return record;
  vm::VmRecord kept = *earlier;
  kept.host = record.host;
  kept.volumes = record.volumes;
  kept.nics.insert(record.nics.begin(), record.nics.end());
  kept.options.insert(record.options.begin(), record.options.end());
  for (auto& [name, disk] : record.disks) {
    if (kept.disks.contains(name)) disk.storage = kept.disks.at(name).storage;
  }
  kept.disks = record.disks;
  return kept;
}

}  // namespace

StateRestoration::StateRestoration(Workspace& workspace, const Backup& backup)
    : Operation(workspace), backup_(backup), cluster_(workspace.cluster(backup.cluster)) {
  node::ClusterState& state = cluster_.state();
  if (state.get({"secrets"}) == backup.state["secrets"]) return;
  if (cluster_.has_secrets() || !state.records().empty()) {
    summary_.refusals.emplace_back(
        fmt::format("the state has another cluster named {} than the one in the backup",
                    backup.cluster),
        fmt::format("to give that one up, run `slipway destroy -c {}` first", backup.cluster));
    return;
  }
  state.edit([&](Value& data) { data = backup.state; });
  workspace.fill_lock_from_state();
  summary_.changes.push_back({{backup.cluster, "state", backup.cluster},
                              engine::Action::create,
                              "from the backup of " + format_time(backup.taken)});
  engine::run_all({[&] { catch_up_with_vms(); }}, workspace.execution().on_this_thread());
  for (const vm::VmRecord& record : state.records()) {
    cluster_.set_control_plane(record.node, record.role == fleet::Role::control_plane);
  }
}

void StateRestoration::catch_up_with_vms() {
  const fleet::Fleet& fleet = workspace_.fleet();
  const fleet::Cluster& spec = *fleet.find_cluster(backup_.cluster);
  node::ClusterState& state = cluster_.state();
  for (const vm::FoundVm& found : vm::read_all_vms(workspace_.inventory())) {
    const auto marker = found.own_marker();
    if (!marker || marker->owner != owner_of(fleet, cluster_)) continue;
    const fleet::Node* node = spec.find_node(marker->node);
    if (node == nullptr) continue;
    std::optional<vm::VmRecord> earlier;
    if (const Value stored = state.of_node(node->name, "vm"); stored["nonce"] == marker->nonce) {
      earlier = vm::VmRecord::from_value(node->name, stored);
    }
    const vm::VmRecord record =
        present_record(workspace_, {fleet, spec, *node}, found, earlier ? &*earlier : nullptr);
    if (!earlier) {
      summary_.warnings.push_back(fmt::format("{} ({}) is newer than the backup, and is taken in",
                                              node->name, found.label()));
      state.edit([&](Value& data) {
        data.at("nodes").set(node->name, Value::map({{"configured", true}, {"joined", true}}));
      });
    }
    state.note(record);
    // A removal that was under way then is not one that anyone asks for now.
    state.note_for(node->name, "retiring", nullptr);
  }
}

void StateRestoration::store_images() {
  if (summary_.changes.empty()) return;
  workspace_.repository().update_shared([&](Value& shared) {
    for (const auto& [key, entry, mark] : backup_.images.entries()) {
      if (!shared["images"].contains(key)) shared.at("images").set(key, entry);
    }
  });
}

engine::Report StateRestoration::carry_out(const engine::EventSink& /*sink*/) {
  store_images();
  cluster_.state().begin();
  return {};
}

Requests StateRestoration::etcd_requests() const {
  Requests requests{.snapshot = {backup_.snapshot, backup_.taken}};
  for (const fleet::Node& node : workspace_.fleet().find_cluster(backup_.cluster)->nodes) {
    if (node.role == fleet::Role::control_plane) requests.restore.insert(node.name);
  }
  for (const vm::VmRecord& record : cluster_.state().records()) {
    if (record.role == fleet::Role::control_plane) requests.restore.insert(record.node);
  }
  for (const Value::Entry& node : backup_.state["nodes"].entries()) {
    requests.snapshot.machines.insert(node.value["vm"]["uuid"].text());
  }
  return requests;
}

}  // namespace slipway::compose
