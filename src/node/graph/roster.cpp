#include "node/graph/roster.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/random.hpp"
#include "base/text.hpp"

namespace slipway::node {
namespace {

using State = vm::Vm::State;

Roster read_roster(Workspace& workspace, const fleet::Cluster& spec) {
  LiveCluster& cluster = workspace.cluster(spec.name);
  cluster.state().edit([](auto& it) {
    if (it.id.empty()) it.id = random_text(16);
  });
  Roster roster{workspace.fleet(), spec, cluster, owner_of(workspace.fleet(), cluster)};
  // Its VMs are Cluster API's.
  if (!spec.managed_by.empty()) return roster;
  std::map<std::string, std::unique_ptr<vm::Vm>> recorded;
  for (const vm::VmRecord& record : cluster.state().records()) {
    recorded[record.node] =
        std::make_unique<vm::Vm>(workspace.inventory(), cluster.state(), roster.owner, record);
  }
  for (const fleet::Node& node : spec.nodes) {
    auto found = recorded.extract(node.name);
    roster.planned_nodes.push_back({&node, found ? std::move(found.mapped()) : nullptr});
  }
  for (auto& [name, vm] : recorded) roster.planned_nodes.push_back({nullptr, std::move(vm)});
  return roster;
}

std::optional<Retirement::Terms> why_it_goes(const Roster& roster, const PlannedNode& planned,
                                             const Requests& requests) {
  const vm::Vm& vm = *planned.vm;
  const vm::VmRecord& record = vm.record();
  if (!requests.covers(record.node)) return std::nullopt;
  if (planned.node == nullptr) return {{vm.label() + " is no longer in the fleet file"}};
  if (vm.state() == State::unknown) return std::nullopt;
  const bool is_retiring = roster.cluster.state().node(record.node).is_retiring;
  if (is_retiring) return {{"an earlier run began to remove " + vm.label()}};
  if (vm.is_gone()) {
    if (record.phase != vm::Phase::built && !record.seed) return std::nullopt;
    return {{vm.state() == State::absent
                 ? fmt::format("{} no longer exists", vm.label())
                 : fmt::format("its VM is gone, and VMID {} now belongs to {}, which is left alone",
                               record.vmid, vm.holder())}};
  }
  const bool is_asked = requests.replace.contains(record.node);
  if (requests.any() && !is_asked) return std::nullopt;
  auto fields = vm::reasons_to_replace(roster.spec_of(planned), record, vm.config());
  fields.insert(fields.end(), planned.first_boot_changes.begin(), planned.first_boot_changes.end());
  if (fields.empty() && !is_asked) return std::nullopt;
  return {{is_asked ? "a new VM was asked for" : join(fields, ", "), fields, is_asked}};
}

/// etcd cannot hand over to a successor that has its predecessor's name and address, so a third
/// node holds it in between.
void add_stand_in_if_needed(Roster& roster, const Requests& requests) {
  const ClusterState& state = roster.cluster.state();
  const auto control_planes =
      std::ranges::count(roster.spec.nodes, fleet::Role::control_plane, &fleet::Node::role);
  if (control_planes != 1 || roster.planned_nodes.empty() || !state.is_initialised()) return;
  if (requests.any() && !requests.replace.contains(roster.spec.nodes.front().name)) return;
  fleet::Node node = fleet::make_node(roster.spec.name, roster.spec.control_plane, 0);
  // Longhorn's replicas may have no other place to go meanwhile.
  std::erase_if(node.machine.disks,
                [](const fleet::DataDisk& disk) { return disk.use != fleet::DiskUse::longhorn; });
  node.machine.pci.clear();
  std::erase_if(node.machine.vm,
                [](const auto& option) { return option.first.starts_with("usb"); });
  const auto existing = std::ranges::find_if(roster.planned_nodes, [&](const PlannedNode& planned) {
    return planned.vm && planned.vm->record().node == node.name;
  });
  const PlannedNode& sole = roster.planned_nodes.front();
  const bool exists = existing != roster.planned_nodes.end();
  const bool is_needed = exists ? sole.retirement || !state.has_joined(sole.node->name)
                                : sole.retirement && !sole.vm->is_gone();
  if (!is_needed) return;
  roster.stand_in = std::make_unique<fleet::Node>(std::move(node));
  PlannedNode& planned = exists ? *existing : roster.planned_nodes.emplace_back();
  planned.node = roster.stand_in.get();
  planned.retirement.reset();
  if (exists) planned.retirement = why_it_goes(roster, planned, {});
}

/// One that cannot be seen may be half removed, and so no one to hand etcd to.
engine::Diff check_stand_in(const Roster& roster) {
  for (const PlannedNode& planned : roster.planned_nodes) {
    if (!roster.stand_in || planned.node != roster.stand_in.get() || !planned.vm ||
        planned.vm->state() != State::unknown) {
      continue;
    }
    const engine::Observation& seen = planned.vm->last_observation();
    return {.refusals = {
                Error(fmt::format("{} holds etcd while the only control plane is replaced, but {}",
                                  planned.node->name, seen.why),
                      seen.hint)}};
  }
  return {};
}

/// Whether what is asked can be done with the cluster as it was left.
engine::Diff check_requests(const Roster& roster, const Requests& requests) {
  engine::Diff findings;
  const ClusterRecord state = roster.cluster.state().read();
  if (state.is_importing || (state.is_restoring && !roster.cluster.is_restoring())) {
    const char* command = state.is_importing ? "import" : "restore";
    findings.refusals.emplace_back(
        fmt::format("the {} of cluster {} was cut short", command, roster.spec.name),
        fmt::format("run `slipway {}` again", command));
  }
  for (const PlannedNode& planned : roster.planned_nodes) {
    if (!requests.any() || !planned.vm || !requests.covers(planned.vm->record().node)) continue;
    const std::string& name = planned.vm->record().node;
    if (planned.vm->state() == State::unknown) {
      findings.refusals.emplace_back(
          fmt::format("{} cannot be acted on: {}", name, planned.vm->last_observation().why),
          planned.vm->last_observation().hint +
              "; if the host is lost for good, delete the VM's config from the Proxmox cluster");
    } else if (requests.reboot.contains(name) &&
               (planned.vm->is_gone() || roster.cluster.state().node(name).is_retiring)) {
      findings.refusals.emplace_back(name + " has no VM to restart, or is being removed",
                                     "run `slipway apply`");
    }
  }
  return findings;
}

class NodeAssignment {
 public:
  NodeAssignment(vm::Inventory& inventory, vm::Allocator& allocator, const fleet::Fleet& fleet)
      : inventory_(inventory),
        allocator_(allocator),
        placement_(inventory, inventory.listing(), fleet.proxmox.memory_overcommit_percent) {}

  void take_stock(Roster& roster, const Requests& requests) {
    if (!requests.restore.empty()) roster.cluster.begin_restore();
    findings_.append(check_requests(roster, requests));
    for (PlannedNode& planned : roster.planned_nodes) {
      if (planned.vm) planned.retirement = why_it_goes(roster, planned, requests);
    }
    add_stand_in_if_needed(roster, requests);
    findings_.append(check_stand_in(roster));
    for (PlannedNode& planned : roster.planned_nodes) {
      if (planned.node == nullptr) continue;
      const bool stays = planned.vm && !planned.retirement && !planned.vm->is_gone();
      if (stays) {
        findings_.attempt([&] { keep(roster, planned); });
      } else if (requests.covers(planned.node->name) || planned.node == roster.stand_in.get()) {
        if (planned.vm && !planned.vm->is_gone()) placement_.vacate(planned.vm->record());
        to_place_.emplace_back(&roster, &planned);
      }
    }
  }

  engine::Diff place_all() {
    // The nodes with the least choice choose first; numbering still follows the file.
    auto by_need = to_place_;
    std::ranges::stable_sort(by_need, {}, [](const auto& entry) {
      const fleet::Node& node = *entry.second->node;
      return std::tuple(node.hosts.size() != 1, node.machine.pci.empty(),
                        node.role != fleet::Role::control_plane, -node.machine.memory);
    });
    std::map<const PlannedNode*, std::string> hosts;
    for (const auto& entry : by_need) {
      const PlannedNode& planned = *entry.second;
      const std::string preferred = planned.vm ? planned.vm->record().host : "";
      findings_.attempt([&] {
        hosts.emplace(&planned, placement_.place(entry.first->spec_of(planned), preferred));
      });
    }
    for (const auto& entry : to_place_) {
      if (!hosts.contains(entry.second)) continue;
      findings_.attempt([&] { assign(*entry.first, *entry.second, hosts[entry.second]); });
    }
    findings_.append(placement_.findings());
    return findings_;
  }

 private:
  void keep(Roster& roster, PlannedNode& planned) {
    const fleet::WantedNode spec = roster.spec_of(planned);
    vm::Vm& vm = *planned.vm;
    vm.note([&](vm::VmRecord& record) { allocator_.complete(spec, record, vm.config()); });
    placement_.keep(spec, vm.record(),
                    vm.state() == State::ours ? vm.config() : proxmox::VmConfig());
    if (!spec.node.hosts.empty() && !is_one_of(vm.record().host, spec.node.hosts)) {
      findings_.warnings.push_back(
          fmt::format("{} was moved to {}, outside its `hosts`, and stays there", spec.node.name,
                      vm.record().host));
    }
  }

  void assign(Roster& roster, PlannedNode& planned, const std::string& host) {
    const vm::VmRecord* previous = planned.vm ? &planned.vm->record() : nullptr;
    const bool is_foreign = planned.vm && planned.vm->state() == State::foreign;
    vm::VmRecord record = allocator_.assign(roster.spec_of(planned), host, previous, !is_foreign);
    if (planned.retirement) {
      planned.successor = std::move(record);
      return;
    }
    if (is_foreign && previous->vmid != record.vmid) {
      findings_.warnings.push_back(
          fmt::format("VMID {} of {} now belongs to {}, which is left alone", previous->vmid,
                      record.node, planned.vm->holder()));
    } else if (previous != nullptr && previous->vmid == record.vmid) {
      // A create that an earlier run sent may yet arrive, and must still be known as ours.
      record.phase = previous->phase;
      record.nonce = previous->nonce;
      record.uuid = previous->uuid;
    }
    planned.vm = std::make_unique<vm::Vm>(inventory_, roster.cluster.state(), roster.owner, record);
    planned.vm->begin_anew(record);
    if (planned.node->vmid) planned.vm->survey();
    roster.cluster.set_control_plane(record.node, record.role == fleet::Role::control_plane);
  }

  vm::Inventory& inventory_;
  vm::Allocator& allocator_;
  vm::Placement placement_;
  std::vector<std::pair<Roster*, PlannedNode*>> to_place_;
  engine::Diff findings_;
};

}  // namespace

vm::Owner owner_of(const fleet::Fleet& fleet, LiveCluster& cluster) {
  return {fleet.name, cluster.name(), cluster.state().read().id};
}

std::list<Roster> survey_rosters(Workspace& workspace, const std::vector<std::string>& clusters) {
  std::list<Roster> rosters;
  std::vector<std::function<void()>> looks;
  for (const std::string& name : clusters) {
    rosters.push_back(read_roster(workspace, *workspace.fleet().find_cluster(name)));
    for (const PlannedNode& planned : rosters.back().planned_nodes) {
      if (planned.vm) looks.emplace_back([vm = planned.vm.get()] { vm->survey(); });
    }
  }
  engine::run_all(looks, workspace.execution());
  return rosters;
}

engine::Diff assign_nodes(std::list<Roster>& rosters, const Requests& requests,
                          vm::Inventory& inventory, vm::Allocator& allocator) {
  if (rosters.empty()) return {};
  NodeAssignment assignment(inventory, allocator, rosters.front().fleet);
  for (Roster& roster : rosters) assignment.take_stock(roster, requests);
  return assignment.place_all();
}

bool changes_hardware(const Roster& roster, const PlannedNode& planned) {
  if (planned.node == nullptr) return false;
  if (!planned.vm || planned.retirement || planned.vm->is_gone()) return true;
  if (planned.vm->state() != vm::Vm::State::ours) return false;
  const auto diff =
      vm::diff_hardware(roster.spec_of(planned), planned.vm->record(), planned.vm->config());
  return !diff.live.fields.empty() || !diff.after_restart.fields.empty();
}

}  // namespace slipway::node
