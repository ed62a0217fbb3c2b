#pragma once

// A cluster's state has, under `clusterApi`:
//
//   manager    the cluster that holds its objects, perhaps itself
//   vmTag      what its VMs carry
//   engine     {kind, host, name} of the Application or Kustomization that delivers them, if any

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "clients/kube/client.hpp"
#include "node/cluster/cluster_record.hpp"

namespace slipway::capi {

/// A cluster's API by its name; null while that cluster has not been created.
using Apis = std::function<kube::Client*(const std::string&)>;

/// One cluster's objects in its manager.
class Manager {
 public:
  Manager(std::string cluster, node::ManagerRecord record, Apis apis);

  [[nodiscard]] const std::string& cluster() const { return cluster_; }
  [[nodiscard]] const std::string& name() const { return record_.manager; }
  [[nodiscard]] const std::string& vm_tag() const { return record_.vm_tag; }
  [[nodiscard]] bool is_own() const { return name() == cluster_; }
  /// Null while the manager has not been created.
  [[nodiscard]] kube::Client* api() const { return apis_(name()); }

  /// Those of a Cluster API kind that belong to the cluster; none if the kind is not served.
  [[nodiscard]] std::vector<Value> list(const std::string& kind) const;
  [[nodiscard]] std::optional<Value> get(const std::string& kind, const std::string& name) const;
  [[nodiscard]] std::string path_of(const std::string& kind, const std::string& name) const;
  /// The kubectl command that shows the cluster's machines.
  [[nodiscard]] std::string where_to_look() const;

  /// While paused, the engine leaves deleted objects deleted. Only slipway's own pause counts.
  [[nodiscard]] bool is_engine_paused() const;
  void pause_engine(bool is_paused) const;
  /// Deletes the engine's object, which orphans what it made.
  void forget_engine() const;

 private:
  [[nodiscard]] std::string engine_path() const;
  [[nodiscard]] kube::Client* engine_api() const;

  std::string cluster_;
  node::ManagerRecord record_;
  Apis apis_;
};

/// One Machine, with what its ProxmoxMachine says.
struct MachineReport {
  std::string name;
  bool is_control_plane = false;
  std::string pool;
  std::optional<std::string> host = {};
  std::optional<int> vmid = {};
  std::optional<std::string> address = {};
  std::optional<std::string> kubelet = {};
  bool is_ready = false;
  /// Why it is not ready.
  std::string detail = {};
};

std::vector<MachineReport> read_machines(const Manager& manager);
/// "name: why" for the first that is not ready, or "".
std::string first_trouble(const std::vector<MachineReport>& machines);

}  // namespace slipway::capi
