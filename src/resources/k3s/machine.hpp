#pragma once

#include <optional>
#include <string>

#include "engine/outcome.hpp"
#include "resources/node/cluster.hpp"
#include "resources/vm/vm.hpp"

namespace slipway::k3s {

/// The k3s inside a wanted node's VM. It has no API of its own, so it is judged through Kubernetes.
/// That node's resources share it and take turns.
class Machine {
 public:
  Machine(node::Cluster& cluster, vm::Vm& vm, const vm::Spec& spec)
      : cluster_(cluster), vm_(vm), spec_(spec) {}

  /// Observes the VM, and under DHCP learns its address.
  engine::Observation observe();

  [[nodiscard]] node::Cluster& cluster() const { return cluster_; }
  [[nodiscard]] vm::Vm& vm() const { return vm_; }
  [[nodiscard]] const vm::Spec& spec() const { return spec_; }
  [[nodiscard]] const std::string& name() const { return spec_.node.name; }
  [[nodiscard]] bool is_server() const { return spec_.node.role == fleet::Role::control_plane; }

  /// Its Node, unless that was registered by another VM. Throws if the API does not answer.
  [[nodiscard]] std::optional<kube::Node> find_node() const;
  // Each gives the reason, or nullopt if all is well. None throws for an API that is down.
  [[nodiscard]] std::optional<std::string> why_api_is_down() const;
  [[nodiscard]] std::optional<std::string> why_not_voting() const;
  /// A Node stays Ready for a while after its VM stops, so `stale_boot_id` does not count.
  [[nodiscard]] std::optional<std::string> why_not_serving(
      const std::string& stale_boot_id = {}) const;

  /// A wait for a node that is starting. Once that takes long, it tells what the guest agent can.
  engine::Waiting await(const std::string& what, const std::string& seen);

 private:
  [[nodiscard]] std::string ask_guest() const;

  node::Cluster& cluster_;
  vm::Vm& vm_;
  vm::Spec spec_;
  std::optional<Duration> ask_guest_at_;
  std::string guest_says_;
};

}  // namespace slipway::k3s
