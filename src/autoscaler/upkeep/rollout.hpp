#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "autoscaler/upkeep/drain.hpp"
#include "autoscaler/upkeep/orders.hpp"
#include "autoscaler/upkeep/provider_config.hpp"
#include "machine/vm/inventory.hpp"

namespace slipway::autoscaler {

/// Every on-demand node is what its pool now says. How many there are is no concern of a plan,
/// unless they are more than the maximum. They are replaced one at a time: where there is room, the
/// successor joins before the old node is drained.
class Rollout final : public engine::Resource {
 public:
  /// `awaits_minimum`, asked once the plan is known: also wait for each pool's fewest nodes.
  /// `leaving` are the fixed workers that go next. A pool that was theirs gets a successor for
  /// each.
  Rollout(node::LiveCluster& cluster, vm::Inventory& inventory, ProviderConfig& provider_config,
          std::function<bool()> awaits_minimum, std::vector<Orders::Addition> leaving);

  engine::Observation observe() override;
  engine::Observation survey() override;
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  struct Departure {
    const Instance* instance;
    std::string reason;
    bool is_replaced = false;
  };

  [[nodiscard]] std::vector<Departure> departures() const;
  [[nodiscard]] const Instance* successor_of(const std::string& name) const;
  std::optional<engine::Outcome> await_last_order();
  /// The next fixed worker to get a successor.
  [[nodiscard]] std::optional<Orders::Addition> missing_successor() const;
  engine::Outcome move_on(const Departure& departure);
  engine::Outcome order(const std::vector<std::string>& remove,
                        std::optional<Orders::Addition> addition);
  [[nodiscard]] std::optional<engine::Waiting> await_minimum() const;

  node::LiveCluster& cluster_;
  vm::Inventory& inventory_;
  ProviderConfig& provider_config_;
  std::function<bool()> awaits_minimum_;
  std::vector<Orders::Addition> leaving_;
  Drains drain_;
  std::optional<Record> record_;
  /// Why the provider would not delete a node that is to go.
  std::vector<Error> objections_;
  /// The addition that this run last ordered, until it has joined.
  std::optional<Orders::Addition> ordered_;
  /// Nodes whose successor can be made only once they have gone.
  std::set<std::string> without_room_;
  bool has_ordered_ = false;
  /// By node.
  std::map<std::string, stake::Watch> stakes_;
};

/// How removing the instance's VM shows in a plan.
engine::Disruption cost_of_removing(const Instance& instance);

}  // namespace slipway::autoscaler
