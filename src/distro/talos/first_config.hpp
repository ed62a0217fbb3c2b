#pragma once

#include "distro/talos/guest.hpp"

namespace slipway::talos {

/// A node has this cluster's config, so that it answers with the cluster's certificate. Later
/// changes are a Roll's.
class FirstConfig final : public engine::Resource {
 public:
  /// `is_named` if the operator asked for this very node.
  FirstConfig(TalosGuest& guest, bool is_named);

  engine::Observation observe() override;
  engine::Observation survey() override;
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

  /// The next move towards a config, also for a Roll that has restarted a node without one.
  engine::Outcome configure();

 private:
  [[nodiscard]] bool is_distrusted() const;
  [[nodiscard]] engine::Observation distrust() const;
  [[nodiscard]] bool awaits_restart() const;
  /// A client that talks to this node alone, where its machine gives a way to tell. Else nullopt,
  /// and why.
  std::optional<Client> authenticate(std::string& doubt) const;
  engine::Outcome deliver();
  void require_disks(const Client& client) const;

  TalosGuest& guest_;
  bool is_named_;
  bool has_delivered_ = false;
};

}  // namespace slipway::talos
