#pragma once

// Components that stay in a cluster after leaving the file.

#include <string>
#include <vector>

#include "workspace/workspace.hpp"

namespace slipway::delivery {

void forget_kept(node::ClusterState& state, const std::string& component);

/// Asks these clusters, and from then on the fleet lacks each staying component that is really
/// gone. Take no pointer into the fleet before this.
void notice_uninstalled(Workspace& workspace, const std::vector<std::string>& clusters);

}  // namespace slipway::delivery
