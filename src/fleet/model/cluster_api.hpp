#pragma once

// What Cluster API asks of a fleet file.

#include <string>
#include <vector>

#include "fleet/model/fleet.hpp"

namespace slipway::fleet {

/// Whether Cluster API runs the whole cluster, or its autoscaled pools.
bool uses_cluster_api(const Cluster& cluster);
/// The cluster that holds this one's Cluster API objects: the one named by `managedBy`, or itself.
const std::string& manager_of(const Cluster& cluster);
/// Those whose objects `manager` holds, in the file's order.
std::vector<const Cluster*> managed_from(const Fleet& fleet, const std::string& manager);
/// The pools whose machines Cluster API makes, the control plane first.
std::vector<const Pool*> cluster_api_pools(const Cluster& cluster);
/// The part of `network.nodes` from which Cluster API gives out addresses.
IpRanges cluster_api_addresses(const Cluster& cluster);

/// The names of the GitOps units that the manager gets for a cluster.
struct ClusterApiUnits {
  std::string machines;
  std::string watchdog;
  std::string autoscaler;
};
ClusterApiUnits cluster_api_units(const std::string& cluster);

}  // namespace slipway::fleet
