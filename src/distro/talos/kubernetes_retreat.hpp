#pragma once

#include <optional>
#include <string>

#include "distro/talos/guest.hpp"

namespace slipway::talos {

/// If the file is back at the version from before an upgrade that has got no further than its first
/// API server: that server's node.
std::optional<std::string> only_node_ahead(const node::ClusterState& state, const Version& wanted);

/// Takes such an upgrade back, unless that server came up: it may then have stored what the older
/// version cannot read. It needs no Kubernetes API.
class KubernetesRetreat final : public engine::Resource {
 public:
  explicit KubernetesRetreat(TalosGuest& guest);

  engine::Observation observe() override { return guest_.observe(); }
  engine::Observation survey() override { return {}; }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  [[nodiscard]] std::optional<Error> refusal() const;

  TalosGuest& guest_;
  Version target_;
};

}  // namespace slipway::talos
