#pragma once

#include <functional>
#include <string>

#include "clients/kube/client.hpp"
#include "node/cluster/live_cluster.hpp"

namespace slipway::autoscaler {

struct ServeOptions {
  /// `address:port` for cluster-autoscaler's calls, and for health and metrics.
  std::string listen;
  std::string metrics;
  /// Gets each line of the log.
  std::function<void(const std::string&)> log;
  std::function<bool()> is_stopping;
};

/// Runs the provider on real sockets and threads until it is told to stop. Throws if it cannot
/// listen.
void serve(const node::Outside& outside, kube::Client& kube, const ServeOptions& options);

}  // namespace slipway::autoscaler
