// Units that an engine delivers. What changes shows in a plan as a push, so these only wait.
#pragma once

#include <set>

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

/// Done once the engine has come to the newest commit with its root and `extra`,
/// and no sync of the root's is failing.
class RootSync final : public engine::Step {
 public:
  /// `names` are of EngineLink::names(). `is_newest` is asked about a commit.
  RootSync(const std::string& cluster, EngineLink& link, std::vector<std::string> names,
           std::function<bool(const std::string&)> is_newest)
      : Step({cluster, "sync", link.root_name()}),
        link_(link),
        names_(std::move(names)),
        is_newest_(std::move(is_newest)) {}

  [[nodiscard]] engine::Diff diff() const override { return {}; }
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  void hurry(const std::string& name);

  EngineLink& link_;
  std::vector<std::string> names_;
  std::function<bool(const std::string&)> is_newest_;
  std::set<std::string> hurried_;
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
