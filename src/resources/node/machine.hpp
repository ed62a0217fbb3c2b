#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nodeconfig/talos/diff.hpp"
#include "nodeconfig/talos/machine_config.hpp"
#include "nodeconfig/talos/schematic.hpp"
#include "resources/node/guest.hpp"

namespace slipway::node {

/// The Talos inside a wanted node's VM: what it should be, and what was last seen of it.
class Machine final : public Guest {
 public:
  using Guest::Guest;

  engine::Observation observe() override;
  /// Whatever answers must have this VM's UUID, or the machine counts as silent.
  void look_inside();

  /// "" while DHCP has given none.
  [[nodiscard]] std::string address() const;
  [[nodiscard]] talos::Client client() const;

  [[nodiscard]] Mode mode() const override { return mode_; }
  [[nodiscard]] std::string condition() const override;
  [[nodiscard]] std::optional<std::string> why_not_serving() const override;
  [[nodiscard]] std::string release() const override;
  [[nodiscard]] nodeconfig::ApiSettings api_settings() const override {
    return nodeconfig::settings_for_kubernetes_api(spec_.node);
  }
  void conclude_joining() override;

  /// Whether it had the wanted image and config when it last answered.
  [[nodiscard]] bool was_last_seen_current() const;
  // These four hold only while it is configured.
  [[nodiscard]] nodeconfig::MachineConfig active_config() const {
    return nodeconfig::MachineConfig::parse(active_config_);
  }
  [[nodiscard]] const Version& version() const { return version_; }
  [[nodiscard]] const std::vector<nodeconfig::FieldChange>& config_changes() const {
    return config_changes_;
  }
  /// How its Talos version and schematic differ from the wanted ones, as plan fields.
  [[nodiscard]] std::vector<std::string> image_changes() const;

  [[nodiscard]] nodeconfig::TalosImage image() const;
  /// With the Kubernetes versions that the cluster's upgrade has reached for this node.
  [[nodiscard]] nodeconfig::MachineConfig wanted_config() const;

 private:
  bool probe();
  void compare_config();
  bool is_this_vm(const talos::Client& client);
  bool find_leased_address();

  Mode mode_ = Mode::off;
  std::string silence_;
  Version version_;
  std::string schematic_id_;
  Secret active_config_;
  std::vector<nodeconfig::FieldChange> config_changes_;
};

nodeconfig::NodeFacts facts_of(const vm::VmRecord& record, const fleet::Cluster& cluster);
/// Its key in NodeState::kubernetes.
std::string state_key(nodeconfig::KubernetesPart part);
const std::vector<nodeconfig::KubernetesPart>& kubernetes_parts();

}  // namespace slipway::node
