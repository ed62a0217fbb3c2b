// A unit that goes from one engine to another, as from a hub to its spoke's own. Left to itself,
// the first would uninstall it, or go on delivering it beside the second.
#pragma once

#include "delivery/engine_link.hpp"
#include "delivery/ledger.hpp"
#include "delivery/live_root.hpp"

namespace slipway::delivery {

/// Before the push: keeps the first engine from acting on the unit's new files.
class UnitHold final : public InCluster {
 public:
  static constexpr const char* kind = "hold";

  /// One that is not wanted is undone, since the file has been put back.
  UnitHold(state::Document& state, LiveRoot root, const std::string& unit, bool is_wanted);

  engine::Observation observe() override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  Ledger ledger_;
  LiveRoot root_;
  bool is_wanted_;
};

/// After the push: deletes the first engine's objects for the unit, and uninstalls nothing.
class UnitDetachment final : public InCluster {
 public:
  UnitDetachment(state::Document& state, LiveRoot root, const std::string& unit, EngineLink& link);

  engine::Observation observe() override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  Ledger hold_;
  LiveRoot root_;
  EngineLink& link_;
  std::vector<Value> objects_;
};

}  // namespace slipway::delivery
