#pragma once

#include <functional>
#include <optional>

#include "delivery/engine_link.hpp"
#include "delivery/stages.hpp"

namespace slipway::delivery {

/// Gives a cluster to an engine by applying its root. The root then keeps itself up to date, except
/// for where it reads from: a change to that is in a commit which it would never see.
class RootHandover final : public InCluster {
 public:
  static constexpr const char* kind = "handover";

  /// `has_pushed` says whether this run has changed git.
  RootHandover(state::Document& state, const gitops::Platform& platform, EngineLink& link,
               std::function<bool()> has_pushed);

  static bool is_done(const state::Document& state, const std::string& host);

  engine::Observation observe() override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  Ledger ledger_;
  const gitops::Platform& platform_;
  EngineLink& link_;
  std::function<bool()> has_pushed_;
  std::vector<Value> stale_;
};

/// Takes a cluster away from an engine: its root and all below it go from the engine's cluster, and
/// nothing is uninstalled.
class Detachment final : public InCluster {
 public:
  Detachment(state::Document& state, const std::string& cluster, Target& host);

  engine::Observation observe() override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  /// The next objects to go; a parent before the children that it would make again.
  std::vector<Value> next_under_argocd(const Delivered& record);
  std::vector<Value> next_under_flux(const Delivered& record);
  std::vector<Value> list(const std::string& api_version, const std::string& kind,
                          const std::string& plural, const Delivered& record);

  Ledger ledger_;
};

}  // namespace slipway::delivery
