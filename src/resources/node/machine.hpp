#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nodeconfig/talos/diff.hpp"
#include "nodeconfig/talos/machine_config.hpp"
#include "nodeconfig/talos/schematic.hpp"
#include "resources/node/cluster.hpp"
#include "resources/vm/vm.hpp"

namespace slipway::node {

/// The Talos inside a wanted node's VM: what it should be, and what was last seen of it. That
/// node's resources share it and take turns.
class Machine {
 public:
  enum class Mode {
    /// Its VM is not running, or cannot be seen.
    off,
    silent,
    maintenance,
    configured,
  };

  Machine(Cluster& cluster, vm::Vm& vm, const vm::Spec& spec)
      : cluster_(cluster), vm_(vm), spec_(spec) {}

  /// Observes the VM, then looks inside. Returns the VM's observation.
  engine::Observation observe();
  /// Whatever answers must have this VM's UUID, or the machine counts as silent.
  void look_inside();

  [[nodiscard]] Cluster& cluster() const { return cluster_; }
  [[nodiscard]] vm::Vm& vm() const { return vm_; }
  [[nodiscard]] const vm::Spec& spec() const { return spec_; }
  [[nodiscard]] const std::string& name() const { return spec_.node.name; }
  [[nodiscard]] bool is_control_plane() const {
    return spec_.node.role == fleet::Role::control_plane;
  }
  /// "" while DHCP has given none.
  [[nodiscard]] std::string address() const;
  [[nodiscard]] talos::Client client() const;

  [[nodiscard]] Mode mode() const { return mode_; }
  [[nodiscard]] bool is_configured() const { return mode_ == Mode::configured; }
  /// Why it is not configured, for a wait's "last seen".
  [[nodiscard]] std::string condition() const;
  /// Whether it had the wanted image and config when it last answered.
  [[nodiscard]] bool was_last_seen_current() const;
  // These five hold only while it is configured.
  [[nodiscard]] nodeconfig::MachineConfig active_config() const {
    return nodeconfig::MachineConfig::parse(active_config_);
  }
  [[nodiscard]] const Version& version() const { return version_; }
  [[nodiscard]] const std::vector<nodeconfig::FieldChange>& config_changes() const {
    return config_changes_;
  }
  /// How its Talos version and schematic differ from the wanted ones, as plan fields.
  [[nodiscard]] std::vector<std::string> image_changes() const;
  /// Why it is not yet a working part of the cluster, by every witness: Talos, etcd and Kubernetes.
  [[nodiscard]] std::optional<std::string> why_not_serving() const;

  [[nodiscard]] nodeconfig::TalosImage image() const;
  /// With the Kubernetes versions that the cluster's upgrade has reached for this node.
  [[nodiscard]] nodeconfig::MachineConfig wanted_config() const;

 private:
  bool probe();
  void compare_config();
  bool is_this_vm(const talos::Client& client);
  bool find_leased_address();

  Cluster& cluster_;
  vm::Vm& vm_;
  vm::Spec spec_;
  Mode mode_ = Mode::off;
  std::string silence_;
  Version version_;
  std::string schematic_id_;
  Secret active_config_;
  std::vector<nodeconfig::FieldChange> config_changes_;
};

nodeconfig::NodeFacts facts_of(const vm::VmRecord& record, const fleet::Cluster& cluster);
/// The key under `nodes.<name>.kubernetes` in state.
std::string_view state_key(nodeconfig::KubernetesPart part);
const std::vector<nodeconfig::KubernetesPart>& kubernetes_parts();

}  // namespace slipway::node
