#pragma once

#include "capi/manager.hpp"
#include "engine/resource.hpp"
#include "machine/vm/inventory.hpp"
#include "node/cluster/cluster_state.hpp"

namespace slipway::capi {

/// The Cluster is deleted, and Proxmox has none of its VMs. slipway itself deletes no VM here: they
/// are Cluster API's.
class MachineRemoval final : public engine::Resource {
 public:
  struct Terms {
    /// Git still has the objects, so the engine must stay paused.
    bool is_in_git = false;
    /// The manager is about to be destroyed, so what it holds matters only while there are VMs.
    bool manager_goes = false;
    engine::Disruption disruption = engine::Disruption::data_loss;
  };

  MachineRemoval(const Manager& manager, node::ClusterState& state, vm::Inventory& inventory,
                 Terms terms);

  engine::Observation observe() override;
  engine::Observation survey() override;
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  const Manager& manager_;
  node::ClusterState& state_;
  vm::Inventory& inventory_;
  Terms terms_;
  std::optional<Value> cluster_;
  std::vector<std::string> vms_;
  std::vector<std::string> snapshots_;
  bool manager_answers_ = true;
};

}  // namespace slipway::capi
