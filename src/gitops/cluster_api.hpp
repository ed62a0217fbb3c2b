#pragma once

#include <vector>

#include "fleet/model/fleet.hpp"
#include "gitops/platform.hpp"

namespace slipway::gitops {

/// Appends the machines, watchdog and autoscaler of each cluster whose Cluster API objects this one
/// holds. A cluster with `managedBy` loses its autoscaler, which runs in the manager.
void add_cluster_api_units(const fleet::Fleet& fleet, const fleet::Cluster& cluster,
                           std::vector<Unit>& units);
/// The Proxmox token that the provider uses for this cluster, if it has one.

}  // namespace slipway::gitops
