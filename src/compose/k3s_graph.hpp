#pragma once

// What sets a k3s cluster's part of the graph apart from a Talos one's.

#include <list>

#include "compose/cluster_graph.hpp"

namespace slipway::compose {

/// For a k3s cluster: fills in each node's `first_boot_changes`, and stops asking a server that
/// is half removed. With `keeps_nodes`, the draft state lets nodes do without the changes that they
/// can. The warnings say which, or that this is to be had.
engine::Diff note_first_boot_changes(Workspace& workspace, Roster& roster, bool keeps_nodes);

/// For the k3s clusters among these: keys, settings that servers must share, and the template. The
/// template is looked for only if a VM is to be made from it, or if `is_thorough`.
engine::Diff check_k3s(Workspace& workspace, Images& images, const std::list<Roster>& rosters,
                       bool is_thorough);

std::unique_ptr<Distribution> k3s_distribution(const GraphParts& parts, const Roster& roster);

}  // namespace slipway::compose
