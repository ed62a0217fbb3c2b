#pragma once

#include <optional>
#include <string>

#include "machine/vm/vm.hpp"
#include "node/guest.hpp"

namespace slipway::k3s {

/// The k3s inside a wanted node's VM. It has no API of its own, so it is judged through Kubernetes.
class K3sGuest final : public node::Guest {
 public:
  K3sGuest(node::LiveCluster& cluster, vm::Vm& vm, const fleet::WantedNode& spec)
      : Guest(cluster, vm, spec), vm_(vm) {}

  engine::Observation observe() override;
  [[nodiscard]] Mode mode() const override {
    return vm_.is_running() ? Mode::configured : Mode::off;
  }
  [[nodiscard]] std::optional<std::string> why_not_serving() const override;
  /// Once that takes long, it tells what the guest agent can.
  engine::Waiting await(engine::Waiting waiting) override;

  [[nodiscard]] std::string release() const override;
  [[nodiscard]] nodeconfig::ApiSettings api_settings() const override;
  std::optional<std::string> examine(const kube::Node& node) override;
  void conclude_joining() override;

  // A Node stays Ready for a while after its VM stops. So state has the boot that is to end.
  void note_drained() override;
  void note_stopped() override;
  [[nodiscard]] bool is_drained_for_upgrade() const override;

  /// Its Node, unless that was registered by another VM. Throws if the API does not answer.
  [[nodiscard]] std::optional<kube::Node> find_node() const;
  // Each gives the reason, or nullopt if all is well. None throws for an API that is down.
  [[nodiscard]] std::optional<std::string> why_api_is_down() const;
  [[nodiscard]] std::optional<std::string> why_not_voting() const;

 private:
  [[nodiscard]] std::string ask_guest() const;

  vm::Vm& vm_;
  /// Its Node's, if a plan found its VM stopped.
  std::string stale_boot_id_;
  std::optional<Duration> ask_guest_at_;
  std::string guest_says_;
};

}  // namespace slipway::k3s
