#pragma once

// Backups of a Talos cluster that are taken unasked, before each step that cannot be undone. A step
// that is resumed keeps the backup from before it began.

#include "compose/cluster_graph.hpp"
#include "resources/node/machine.hpp"

namespace slipway::compose {

/// The caller orders it before the upgrade.
const engine::Resource& add_backup_before_kubernetes(const GraphParts& parts, const Roster& roster);
/// Ordered before each control plane's roll or replacement, in a run that may upgrade one.
void add_backup_before_talos(const GraphParts& parts, const ClusterGraph& cluster,
                             std::vector<node::Machine*> machines);
/// Ordered before `recovery`, and before each control plane's removal.
void add_backup_before_restore(const GraphParts& parts, const ClusterGraph& cluster,
                               const engine::Resource& recovery);

}  // namespace slipway::compose
