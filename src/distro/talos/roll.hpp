#pragma once

#include "clients/factory/client.hpp"
#include "distro/talos/first_config.hpp"
#include "node/roll.hpp"

namespace slipway::talos {

/// Talos's own share of a roll: its upgrade, and then its config.
class TalosRoll final : public node::Roll {
 public:
  TalosRoll(TalosGuest& guest, factory::Client& factory, bool is_asked_by_name);

 private:
  [[nodiscard]] SystemChange system_change() const override;
  void add_findings(engine::Diff& diff) const override;
  std::string read_boot_id() override;
  void rehearse(const Work& work) override;
  std::optional<engine::Outcome> await_system(const Work& work) override;
  std::optional<engine::Outcome> change_system(const Work& work) override;
  engine::Outcome await_guest() override;

  [[nodiscard]] std::optional<Error> upgrade_refusal() const;
  [[nodiscard]] std::optional<Error> protection_refusal() const;
  engine::Outcome upgrade();
  void send_kernel_arguments();
  std::optional<engine::Outcome> send_config();

  TalosGuest& guest_;
  factory::Client& factory_;
  FirstConfig first_config_;
  bool has_installed_ = false;
  bool has_sent_upgrade_ = false;
  bool has_sent_config_ = false;
};

}  // namespace slipway::talos
