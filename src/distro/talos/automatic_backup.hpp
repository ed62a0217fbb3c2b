#pragma once

// Backups of a Talos cluster that are taken unasked, before each step that cannot be undone. A step
// that is resumed keeps the backup from before it began.

#include "distro/talos/guest.hpp"
#include "node/graph/cluster_graph.hpp"

namespace slipway::talos {

/// The caller orders it before the upgrade.
const engine::Resource& add_backup_before_kubernetes(const node::GraphParts& parts,
                                                     const node::Roster& roster);
/// Ordered before each control plane's roll or replacement, in a run that may upgrade one.
void add_backup_before_talos(const node::GraphParts& parts, const node::ClusterGraph& cluster,
                             std::vector<TalosGuest*> guests);
/// Ordered before `recovery`, and before each control plane's removal.
void add_backup_before_restore(const node::GraphParts& parts, const node::ClusterGraph& cluster,
                               const engine::Resource& recovery);

}  // namespace slipway::talos
