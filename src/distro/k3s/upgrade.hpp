#pragma once

#include <optional>
#include <string>
#include <vector>

#include "distro/k3s/guest.hpp"
#include "engine/resource.hpp"
#include "node/drain.hpp"

namespace slipway::k3s {

using node::ClusterRecord;

/// Every node runs the file's release. system-upgrade-controller swaps the binary, and is in the
/// cluster only meanwhile; slipway gives it one node at a time, servers first, each drained.
class Upgrade final : public engine::Step {
 public:
  /// `guests` has the servers first, and is ours alone once this acts.
  Upgrade(node::LiveCluster& cluster, const fleet::Cluster& spec, std::vector<K3sGuest*> guests);

  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  [[nodiscard]] Version recorded(std::optional<Version> ClusterRecord::* member) const;
  [[nodiscard]] bool is_due() const;
  /// Until the first server has reached a new minor version, from which there is no way back.
  [[nodiscard]] bool needs_snapshot() const;
  std::optional<engine::Outcome> move(K3sGuest& guest);
  std::optional<engine::Outcome> await_controller();
  engine::Outcome finish();

  node::LiveCluster& cluster_;
  const fleet::Cluster& spec_;
  Version wanted_;
  std::vector<K3sGuest*> guests_;
  std::size_t guests_done_ = 0;
  std::optional<node::Drain> drain_;
  bool has_controller_ = false;
  bool has_plan_ = false;
};

}  // namespace slipway::k3s
