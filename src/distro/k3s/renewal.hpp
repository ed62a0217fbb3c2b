#pragma once

#include <map>
#include <string>

#include "engine/resource.hpp"
#include "node/cluster/live_cluster.hpp"

namespace slipway::k3s {

/// The timer that renews a node's certificates, for a cluster whose nodes did not get it at their
/// first boot. A Job on each installs it, once.
class Renewal final : public engine::Resource {
 public:
  Renewal(node::LiveCluster& cluster, const fleet::Cluster& spec);

  static bool is_needed(const node::LiveCluster& cluster);

  engine::Observation observe() override;
  engine::Observation survey() override { return observe(); }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  node::LiveCluster& cluster_;
  const fleet::Cluster& spec_;
  /// By node, its Job, or null.
  std::map<std::string, Value> jobs_;
};

}  // namespace slipway::k3s
