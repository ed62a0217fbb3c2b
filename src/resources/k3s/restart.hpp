#pragma once

#include <optional>

#include "engine/resource.hpp"
#include "resources/k3s/machine.hpp"
#include "resources/node/drain.hpp"
#include "resources/node/evacuation.hpp"

namespace slipway::k3s {

/// A node gets the hardware changes that need a restart, or a restart that was asked for: health,
/// evacuation, drain, one power cycle through Proxmox, verify, uncordon. `nodes.<name>.roll` in
/// state has the boot that is to end, and `stopped` once it has.
class Restart final : public engine::Resource {
 public:
  Restart(Machine& machine, bool is_asked_by_name);

  engine::Observation observe() override { return machine_.observe(); }
  engine::Observation survey() override { return {}; }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  [[nodiscard]] vm::HardwareDiff hardware() const;
  [[nodiscard]] Value progress(std::string_view key) const;
  /// Also after a removal that the file no longer asks for.
  [[nodiscard]] bool is_under_way() const;
  void record(const Value& roll);
  std::optional<engine::Outcome> make_way(const vm::HardwareDiff& changes);
  engine::Outcome start(const vm::HardwareDiff& changes);
  engine::Outcome finish();

  Machine& machine_;
  node::Drain drain_;
  node::Evacuation evacuation_;
  bool is_asked_by_name_;
  bool has_made_way_ = false;
  bool has_started_ = false;
  std::optional<Duration> working_since_;
};

}  // namespace slipway::k3s
