// Units that an engine delivers. What changes shows in a plan as a push, so these only wait.
#pragma once

#include "delivery/engine_link.hpp"
#include "delivery/ledger.hpp"

namespace slipway::delivery {

/// Done once the unit's workloads are ready. Those of an earlier version would be too, so unless
/// this very version has been seen ready before, the engine must also say that it has applied it.
class Sync final : public engine::Step {
 public:
  static constexpr const char* record_kind = "sync";

  Sync(state::Document& state, const Target& target, EngineLink& link, const gitops::Unit& unit);

  [[nodiscard]] engine::Diff diff() const override { return {}; }
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  std::optional<std::string> look();

  Ledger ledger_;
  const Target& target_;
  EngineLink& link_;
  const gitops::Unit& unit_;
  Delivered record_;
  bool is_applied_ = false;
  bool has_hurried_ = false;
  bool has_reset_ = false;
};

/// Waits for the engine to uninstall a unit that has left git, and drops its record.
class Prune final : public InCluster {
 public:
  Prune(state::Document& state, const std::string& cluster, const std::string& unit,
        EngineLink& link);

  engine::Observation observe() override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  Ledger ledger_;
  EngineLink& link_;
};

}  // namespace slipway::delivery
