#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/resource.hpp"
#include "resources/k3s/machine.hpp"
#include "resources/node/drain.hpp"

namespace slipway::k3s {

/// Every node runs the file's release. system-upgrade-controller swaps the binary, and is in the
/// cluster only meanwhile; slipway gives it one node at a time, servers first, each drained.
///
/// In state, `kubernetesTarget` is set while this is under way, `kubernetesReached` once a server
/// has moved, and `nodes.<name>.upgrading` while a node may have a Plan.
class Upgrade final : public engine::Resource {
 public:
  /// `machines` has the servers first, and is ours alone once this acts.
  Upgrade(node::Cluster& cluster, const fleet::Cluster& spec, std::vector<Machine*> machines);

  engine::Observation observe() override { return {}; }
  engine::Observation survey() override { return {}; }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  [[nodiscard]] Version recorded(std::string_view key) const;
  [[nodiscard]] bool is_due() const;
  /// Until the first server has reached a new minor version, from which there is no way back.
  [[nodiscard]] bool needs_snapshot() const;
  std::optional<engine::Outcome> move(Machine& machine);
  std::optional<engine::Outcome> await_controller();
  engine::Outcome finish();

  node::Cluster& cluster_;
  const fleet::Cluster& spec_;
  Version wanted_;
  std::vector<Machine*> machines_;
  std::size_t machines_done_ = 0;
  std::optional<node::Drain> drain_;
  bool has_controller_ = false;
  bool has_plan_ = false;
};

}  // namespace slipway::k3s
