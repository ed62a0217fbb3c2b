#include "capi/removal.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "capi/machines.hpp"
#include "gitops/capi/objects.hpp"
#include "machine/vm/vm.hpp"

namespace slipway::capi {

MachineRemoval::MachineRemoval(const Manager& manager, node::ClusterState& state,
                               vm::Inventory& inventory, Terms terms)
    : Resource({manager.cluster(), "machines", manager.cluster()}),
      manager_(manager),
      state_(state),
      inventory_(inventory),
      terms_(terms) {}

engine::Observation MachineRemoval::observe() {
  vms_.clear();
  const auto listing = inventory_.fresh_listing();
  for (const proxmox::Guest& guest : listing->guests) {
    if (guest.is_template || !is_one_of(manager_.vm_tag(), guest.tags)) continue;
    vms_.push_back(fmt::format("VM {} on {}", guest.vmid, guest.host));
  }
  cluster_.reset();
  manager_answers_ = true;
  try {
    cluster_ = manager_.get("Cluster", manager_.cluster());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::transient) throw;
    manager_answers_ = false;
    if (terms_.manager_goes && vms_.empty()) return {};
    return engine::Observation::unknown(
        fmt::format("cluster {} holds its Cluster API objects, and {}", manager_.name(),
                    error.what()),
        fmt::format("bring {0} back; or delete the VMs tagged {1} and destroy {0} too",
                    manager_.name(), manager_.vm_tag()),
        2min);
  }
  return {};
}

engine::Observation MachineRemoval::survey() {
  engine::Observation observation = observe();
  if (terms_.disruption != engine::Disruption::data_loss)
    snapshots_ = snapshots_of_machines(manager_, inventory_, manager_.cluster());
  return observation;
}

engine::Diff MachineRemoval::diff() const {
  if (!cluster_ && vms_.empty()) {
    if (terms_.disruption == engine::Disruption::data_loss) return {};
    return {
        .changes = {{address(), engine::Action::remove, "what is left of Cluster API's pools"}}};
  }
  engine::Diff diff{.changes = {{address(), engine::Action::remove,
                                 fmt::format("its Cluster in {}, with {}", manager_.name(),
                                             counted(vms_.size(), "VM")),
                                 terms_.disruption, vms_}}};
  vm::count_snapshots(diff.changes.front(), snapshots_);
  if (cluster_ && (*cluster_)["metadata"]["labels"][cluster_label].text() != manager_.cluster()) {
    diff.refusals.emplace_back(fmt::format("the Cluster {} in {} is not one that slipway rendered",
                                           manager_.cluster(), manager_.name()),
                               "move or delete it yourself");
  }
  return diff;
}

engine::Outcome MachineRemoval::act(const engine::ReportTransfer& /*report*/) {
  if (cluster_) {
    const Value& metadata = (*cluster_)["metadata"];
    if (!metadata.contains("deletionTimestamp")) {
      try {
        manager_.pause_engine(true);
      } catch (const Error& error) {
        // An engine that is down recreates nothing, and its manager will be gone before it is back.
        if (error.kind() != ErrorKind::transient || !terms_.manager_goes) throw;
      }
      state_.fence();
      manager_.api()->remove(manager_.path_of("Cluster", manager_.cluster()),
                             metadata["uid"].text());
    }
    return engine::Waiting{.what = "Cluster API to delete the machines",
                           .seen = counted(vms_.size(), "VM") + " left",
                           .limit = 30min,
                           .hint = manager_.where_to_look(),
                           .slowest_poll = 10s};
  }
  if (!vms_.empty()) {
    return engine::Waiting{
        .what = "Cluster API's VMs to go",
        .seen = join(vms_, ", "),
        .limit = 2min,
        .hint = "no Machine stands for them any more; delete them in Proxmox, and run this again"};
  }
  if (manager_answers_ && !terms_.is_in_git && !terms_.manager_goes) manager_.forget_engine();
  state_.commit([](auto& it) { it.cluster_api = {}; });
  return engine::Done{"its machines are gone"};
}

}  // namespace slipway::capi
