#pragma once

// How a run of slipway steers a provider, which stays the only one to change its own VMs.

#include <functional>
#include <optional>
#include <string>

#include "autoscaler/record.hpp"
#include "engine/resource.hpp"
#include "node/cluster/live_cluster.hpp"

namespace slipway::autoscaler {

/// nullopt while the cluster or the record does not exist.
std::optional<Record> look_at_record(node::LiveCluster& cluster);
/// Returns the record with the new orders, or nullopt if there is no record.
std::optional<Record> give_orders(node::LiveCluster& cluster,
                                  const std::function<void(Orders&)>& change);

/// Keeps pools from shrinking while nodes are disturbed, or lets them again. They may still grow,
/// since drained pods may need the room. It never fails: the disturbance may be the API's repair.
class ScaleDownHold final : public engine::Step {
 public:
  /// `is_wanted` is asked once the plan is known.
  ScaleDownHold(node::LiveCluster& cluster, std::function<bool()> is_wanted);

  [[nodiscard]] engine::Diff diff() const override { return {}; }
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  node::LiveCluster& cluster_;
  std::function<bool()> is_wanted_;
};

}  // namespace slipway::autoscaler
