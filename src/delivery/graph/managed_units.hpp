#pragma once

// A manager has units for each cluster that its Cluster API runs. The fleet file and the state may
// disagree on whether that cluster is there.

#include <set>
#include <string>

#include "workspace/workspace.hpp"

namespace slipway::delivery {

/// The cluster that this unit of the manager's is for, if the file has it and the state does not.
const fleet::Cluster* absent_cluster_served_by(const Workspace& workspace,
                                               const std::string& manager, const std::string& unit);

/// What slipway installed in the manager for clusters that the state has and the file does not,
/// with all that this needs. Removing any of it would delete their machines, or leave nothing that
/// could.
std::set<std::string> units_of_unlisted_clusters(Workspace& workspace, const std::string& manager);

}  // namespace slipway::delivery
