#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "delivery/live_root.hpp"
#include "gitops/unit.hpp"
#include "state/document.hpp"

namespace slipway::delivery {

/// Takes one unit of a component that stays out of its cluster. An engine that still has it goes
/// first, since it runs the chart's hooks; then all else that is marked as the unit's is deleted.
/// Namespaces, CRDs, volumes and claims never are.
class Uninstall final : public InCluster {
 public:
  Uninstall(state::Document& state, Target& target, std::vector<LiveRoot> roots, gitops::Unit unit);

  engine::Observation observe() override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  using Wait = std::optional<engine::Waiting>;

  [[nodiscard]] bool goes(const Value& live) const;
  Wait through_engine(const LiveRoot& root);
  [[nodiscard]] std::vector<Value> find_the_rest() const;
  Wait delete_the_rest();

  state::Document& state_;
  std::vector<LiveRoot> roots_;
  gitops::Unit unit_;
  std::optional<std::vector<Value>> rest_;
};

}  // namespace slipway::delivery
