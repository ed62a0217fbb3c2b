#include "fleet/on_demand_pool.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "fleet/cluster_api.hpp"
#include "fleet/scaling.hpp"

namespace slipway::fleet {

bool has_on_demand_pool(const Fleet& fleet, const Cluster& cluster) {
  return !fleet.proxmox.cluster_token &&
         (uses_cluster_api(cluster) || !natively_scaled_pools(cluster).empty());
}

std::string on_demand_pool(const Fleet& fleet, const Cluster& cluster) {
  const std::string& parent = fleet.proxmox.pool;
  if (!has_on_demand_pool(fleet, cluster)) return parent;
  // Pools nest three deep.
  const bool can_nest = !parent.empty() && std::ranges::count(parent, '/') < 2;
  return fmt::format("{}slipway.{}.{}", can_nest ? parent + "/" : "", fleet.name, cluster.name);
}

}  // namespace slipway::fleet
