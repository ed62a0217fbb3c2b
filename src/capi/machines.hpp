#pragma once

// Git or slipway delivers a cluster's objects, and Cluster API acts on them. These resources show
// in a plan what that will do, and see it done.

#include <map>

#include "capi/manager.hpp"
#include "engine/resource.hpp"
#include "gitops/capi/groups.hpp"
#include "machine/vm/inventory.hpp"
#include "node/cluster/live_cluster.hpp"

namespace slipway::capi {

/// The engine that delivers the objects is not paused by an earlier `destroy`.
class Resumption final : public engine::Resource {
 public:
  explicit Resumption(const Manager& manager);

  engine::Observation observe() override;
  engine::Observation survey() override { return observe(); }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  const Manager& manager_;
  bool is_paused_ = false;
};

/// The manager has the Cluster and its groups as the fleet file describes them.
class MachineHandover final : public engine::Resource {
 public:
  /// `wanted` is what machine_objects() gives.
  MachineHandover(const Manager& manager, vm::Inventory& inventory,
                  const std::vector<Value>& wanted, Clock& clock);

  engine::Observation observe() override;
  engine::Observation survey() override;
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  [[nodiscard]] engine::Diff diff_of_objects() const;
  [[nodiscard]] bool lacks_initialisation() const;
  void declare_initialised() const;

  const Manager& manager_;
  vm::Inventory& inventory_;
  Clock& clock_;
  /// Both by "<kind> <name>".
  std::map<std::string, Value> wanted_;
  std::map<std::string, Value> live_;
  /// By group, for those that lose machines: any of a group's may be the one to go.
  std::map<std::string, std::vector<std::string>> snapshots_;
};

/// The API of a cluster that Cluster API runs whole answers to slipway's own CA.
class ControlPlaneReady final : public engine::Step {
 public:
  ControlPlaneReady(const Manager& manager, node::LiveCluster& cluster, std::string url);

  [[nodiscard]] engine::Diff diff() const override { return {}; }
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  const Manager& manager_;
  node::LiveCluster& cluster_;
  std::string url_;
};

/// Each group has its least number of ready machines, and no rollout is under way.
class MachinesReady final : public engine::Step {
 public:
  MachinesReady(const Manager& manager, std::vector<Group> groups);

  [[nodiscard]] engine::Diff diff() const override { return {}; }
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  const Manager& manager_;
  std::vector<Group> groups_;
};

/// The Proxmox snapshots of the VMs of the group, or the cluster, of that name.
std::vector<std::string> snapshots_of_machines(const Manager& manager, vm::Inventory& inventory,
                                               const std::string& name);

/// What keeps the group from being ready, or "".
std::string why_not_ready(const Manager& manager, const Group& group);

}  // namespace slipway::capi
