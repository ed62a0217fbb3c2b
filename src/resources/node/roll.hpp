#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/factory/client.hpp"
#include "resources/node/drain.hpp"
#include "resources/node/evacuation.hpp"
#include "resources/node/first_config.hpp"
#include "resources/node/health.hpp"
#include "resources/node/machine.hpp"

namespace slipway::node {

/// Every change to a running node that could disturb it, in one pass: health, cordon, drain, act,
/// verify, uncordon. Acting is the Talos upgrade, then the config, then one power cycle through
/// Proxmox, which is the only kind of restart that applies pending hardware.
class Roll final : public engine::Resource {
 public:
  /// `is_asked_by_name`: the operator wants this node restarted, whatever its state, and no more
  /// than that.
  Roll(Machine& machine, factory::Client& factory, bool is_asked_by_name);

  engine::Observation observe() override;
  /// Uses what the node's other resources have just seen.
  engine::Observation survey() override { return {}; }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

  /// Also after a removal that the file no longer asks for.
  [[nodiscard]] bool is_under_way() const;

 private:
  struct Work {
    vm::HardwareDiff hardware;
    std::vector<std::string> image;
    bool changes_config = false;
    bool needs_reboot = false;

    [[nodiscard]] bool changes_hardware() const {
      return !hardware.after_restart.fields.empty() || hardware.with_data_loss.has_work();
    }
    [[nodiscard]] bool restarts() const {
      return needs_reboot || changes_hardware() || !image.empty();
    }
    [[nodiscard]] bool exists() const { return changes_config || restarts(); }
  };

  [[nodiscard]] Work work() const;
  /// A restart by name, and a restore, leave the file's changes to `apply`.
  [[nodiscard]] bool follows_file() const;
  [[nodiscard]] std::optional<Error> upgrade_refusal() const;
  [[nodiscard]] std::optional<Error> encryption_refusal() const;
  [[nodiscard]] Value progress(std::string_view key) const;
  void record(std::string_view key, const Value& value);

  std::optional<engine::Outcome> make_way(const Work& work);
  std::optional<engine::Outcome> empty_node(const Work& work);
  std::optional<engine::Outcome> await_upgrade(const Work& work);
  engine::Outcome upgrade();
  std::optional<engine::Outcome> send_config();
  engine::Outcome power_cycle(const Work& work);
  engine::Outcome finish();
  engine::Outcome await_talos();
  /// For a failure that left the node working.
  engine::Outcome abandon(const Error& error);
  [[nodiscard]] engine::Waiting await_return(const std::string& seen) const;

  Machine& machine_;
  factory::Client& factory_;
  FirstConfig first_config_;
  Drain drain_;
  Evacuation evacuation_;
  bool is_asked_by_name_;
  std::string boot_id_;
  bool has_rehearsed_ = false;
  bool has_made_way_ = false;
  bool has_sent_upgrade_ = false;
  bool has_sent_config_ = false;
  bool has_power_cycled_ = false;
  /// How long the node must be seen working before the next one's turn.
  Duration settling_time_{};
  std::optional<Duration> working_since_;
};

}  // namespace slipway::node
