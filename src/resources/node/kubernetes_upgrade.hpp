#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "resources/node/machine.hpp"

namespace slipway::node {

/// The cluster runs the Kubernetes version of the file. Each part moves on every node before the
/// next part starts, so that nothing is ever newer than an API server. No node restarts.
class KubernetesUpgrade final : public engine::Resource {
 public:
  /// `machines` has the control planes first, and is ours alone once this acts.
  KubernetesUpgrade(Cluster& cluster, const fleet::Cluster& spec, std::vector<Machine*> machines);

  engine::Observation observe() override { return {}; }
  engine::Observation survey() override { return {}; }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  struct Move {
    nodeconfig::KubernetesPart part;
    Machine* machine;
  };

  /// The oldest and the newest version that any part has, or has been sent.
  [[nodiscard]] std::pair<Version, Version> running() const;
  [[nodiscard]] bool is_complete() const;
  std::optional<engine::Waiting> await_health();
  std::optional<std::string> make(const Move& move);
  std::optional<std::string> why_not_running(const Move& move);
  std::optional<std::string> update_addons();

  Cluster& cluster_;
  const fleet::Cluster& spec_;
  std::vector<Machine*> machines_;
  std::vector<Move> moves_;
  std::size_t moves_done_ = 0;
  /// By path.
  std::set<std::string> sent_addons_;
};

}  // namespace slipway::node
