#pragma once

#include <optional>
#include <set>
#include <string>

#include "engine/outcome.hpp"
#include "resources/node/cluster.hpp"

namespace slipway::node {

/// How long a volume gets to detach. One that has not by then goes down with its node, and
/// Kubernetes frees it by force.
inline constexpr Duration detach_patience = 5min;

/// Empties one cordoned node, fixed or on demand. Like `kubectl drain` it moves the pods that it
/// finds at first and no later ones, since a pod that tolerates the cordon may come straight back.
/// Their volumes then get time to detach, for which a CSI driver needs the node and its VM.
class Eviction {
 public:
  /// `hostname` is the name of the Node.
  Eviction(Cluster& cluster, std::string hostname);

  [[nodiscard]] const std::string& hostname() const { return hostname_; }
  /// The wait, or nullopt once it is over. It fails if a pod is still there at the deadline, and
  /// the caller then lifts its cordon.
  std::optional<engine::Outcome> step();

 private:
  Cluster& cluster_;
  std::string hostname_;
  Duration started_at_;
  /// The uids of the pods that are to go.
  std::optional<std::set<std::string>> found_;
  std::optional<Duration> emptied_at_;
};

}  // namespace slipway::node
