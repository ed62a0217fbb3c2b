#pragma once

// Moving fleet.lock toward this build's recommended versions, by steps that an upgrade can take.

#include <string>
#include <vector>

#include "fleet/model/fleet.hpp"

namespace slipway::commands {

struct VersionMove {
  std::string cluster;
  /// "talos", "contract", "kubernetes" or a component.
  std::string name;
  std::string from;
  /// Empty when it stays behind.
  std::string to;
  std::string recommended;
  /// Why it stays behind.
  std::string reason = {};
};

/// All that a cluster has a locked version of.
std::vector<std::string> updatable_names(const fleet::Cluster& cluster);

/// Changes the cluster's entry in `lock`, for those names. `runs` is what was last applied, if
/// known: nothing moves twice without an apply between, which could skip a minor version.
std::vector<VersionMove> update_cluster(const fleet::Cluster& cluster,
                                        const std::vector<std::string>& names,
                                        const fleet::ClusterLock& runs, fleet::Lock& lock);

}  // namespace slipway::commands
