#pragma once

#include <list>
#include <map>
#include <string>
#include <vector>

#include "autoscaler/marked_vms.hpp"
#include "autoscaler/upkeep/drain.hpp"
#include "autoscaler/upkeep/orders.hpp"
#include "machine/vm/vm.hpp"

namespace slipway::autoscaler {

/// The cluster's on-demand VMs by their markers, other than those that `is_known` by VMID.
MarkedVms find_on_demand_vms(vm::Inventory& inventory, const node::ClusterState& state,
                             const vm::Owner& owner, const std::function<bool(int)>& is_known);

/// Every on-demand VM goes, by slipway's own hand: the provider is going too, or has gone. It knows
/// them from the record and from their markers, so it needs no working cluster.
class Sweep final : public engine::Resource, private vm::Journal {
 public:
  /// In a cluster that `lives_on`, each node is drained first and its Node is deleted.
  Sweep(node::LiveCluster& cluster, vm::Inventory& inventory, vm::Owner owner, bool lives_on);

  engine::Observation observe() override;
  engine::Observation survey() override { return observe(); }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

  /// Stops the provider, if its cluster answers, and takes note of all that it had begun.
  engine::Outcome stop_provider();

 private:
  struct Target {
    Instance instance;
    vm::Vm vm;
    bool is_drained = false;
    bool is_done = false;
  };

  void note(const vm::VmRecord& /*record*/) override {}
  void commit(const vm::VmRecord& /*record*/) override { cluster_.state().fence(); }

  void take_note(const Instance& instance);
  void take_note(const std::optional<Record>& record);
  std::vector<Target*> next_targets();
  engine::Outcome remove(Target& target);
  std::optional<engine::Outcome> remove_lost_seed();

  node::LiveCluster& cluster_;
  vm::Inventory& inventory_;
  vm::Owner owner_;
  bool lives_on_;
  Drains drain_;
  std::list<Target> targets_;
  /// By node, as the plan has shown them.
  std::map<std::string, std::vector<std::string>> snapshots_;
  /// By node, in a cluster that lives on.
  std::map<std::string, stake::Watch> stakes_;
  std::vector<std::string> doubts_;
  vm::TaskWatch seed_removal_;
  bool has_surveyed_ = false;
  /// The search for markers was made after the last VM had gone.
  bool has_searched_last_ = false;
  std::optional<Duration> stopped_at_;
};

/// The step that comes before a Sweep, and before the cluster's own VMs go.
class ProviderStop final : public engine::Step {
 public:
  explicit ProviderStop(Sweep& sweep) : Step(sweep.address()), sweep_(sweep) {}

  [[nodiscard]] engine::Diff diff() const override { return {}; }
  engine::Outcome act(const engine::ReportTransfer& /*report*/) override {
    return sweep_.stop_provider();
  }

 private:
  Sweep& sweep_;
};

}  // namespace slipway::autoscaler
