#pragma once

// Components that stay in a cluster after leaving the file. A cluster's state has, under `kept`,
// fleet::kept_components() as of the last apply.

#include <string>
#include <vector>

#include "compose/workspace.hpp"

namespace slipway::compose {

inline constexpr const char* kept_key = "kept";

/// Without those that slipway installed for good, and so uninstalls itself.
Value kept_in(const node::ClusterState& state);
void remember_kept(node::ClusterState& state, const fleet::Cluster& cluster);
void forget_kept(node::ClusterState& state, const std::string& component);

/// Asks these clusters, and from then on the fleet lacks each staying component that is really
/// gone. Take no pointer into the fleet before this.
void notice_uninstalled(Workspace& workspace, const std::vector<std::string>& clusters);

}  // namespace slipway::compose
