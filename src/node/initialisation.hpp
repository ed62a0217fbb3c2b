#pragma once

// What happens once in a cluster's life, whatever its distribution: its secrets, and the first
// answer of its API.

#include <string>

#include "engine/resource.hpp"
#include "node/cluster/live_cluster.hpp"

namespace slipway::node {

/// The cluster's CAs and tokens are in state.
class Secrets final : public engine::Step {
 public:
  Secrets(LiveCluster& cluster, int service_account_bits);

  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  LiveCluster& cluster_;
  int service_account_bits_;
};

/// The Kubernetes API is ready at the address that nodes and kubeconfigs use.
class ApiReady final : public engine::Step {
 public:
  ApiReady(LiveCluster& cluster, std::string url);

  [[nodiscard]] engine::Diff diff() const override { return {}; }
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  LiveCluster& cluster_;
  std::string url_;
};

}  // namespace slipway::node
