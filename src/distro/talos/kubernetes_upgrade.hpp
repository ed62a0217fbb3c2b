#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "distro/talos/guest.hpp"

namespace slipway::talos {

/// The cluster runs the Kubernetes version of the file. Each part moves on every node before the
/// next part starts, so that nothing is ever newer than an API server. No node restarts.
class KubernetesUpgrade final : public engine::Step {
 public:
  /// `guests` has the control planes first, and is ours alone once this acts.
  KubernetesUpgrade(node::LiveCluster& cluster, const fleet::Cluster& spec,
                    std::vector<TalosGuest*> guests);

  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  struct Move {
    nodeconfig::KubernetesPart part;
    TalosGuest* guest;
  };

  /// The oldest and the newest version that any part has, or has been sent.
  [[nodiscard]] std::pair<Version, Version> running() const;
  [[nodiscard]] bool is_complete() const;
  std::optional<engine::Waiting> await_health();
  void pull_images(const TalosGuest& guest) const;
  std::optional<std::string> make(const Move& move);
  std::optional<std::string> why_not_running(const Move& move);
  engine::Outcome conclude();
  std::optional<std::string> update_addons();

  node::LiveCluster& cluster_;
  const fleet::Cluster& spec_;
  std::vector<TalosGuest*> guests_;
  std::vector<Move> moves_;
  std::size_t guests_with_images_ = 0;
  std::size_t moves_done_ = 0;
  /// By path.
  std::set<std::string> sent_addons_;
};

}  // namespace slipway::talos
