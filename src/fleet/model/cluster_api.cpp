#include "fleet/model/cluster_api.hpp"

#include <algorithm>

#include "fleet/model/ranges.hpp"

namespace slipway::fleet {

bool uses_cluster_api(const Cluster& cluster) {
  return cluster.autoscaler && cluster.autoscaler->provider == AutoscalerProvider::capi;
}

const std::string& manager_of(const Cluster& cluster) {
  return cluster.managed_by.empty() ? cluster.name : cluster.managed_by;
}

std::vector<const Cluster*> managed_from(const Fleet& fleet, const std::string& manager) {
  std::vector<const Cluster*> managed;
  for (const Cluster& cluster : fleet.clusters) {
    if (uses_cluster_api(cluster) && manager_of(cluster) == manager) managed.push_back(&cluster);
  }
  return managed;
}

std::vector<const Pool*> cluster_api_pools(const Cluster& cluster) {
  if (!uses_cluster_api(cluster)) return {};
  std::vector<const Pool*> pools = cluster.pools();
  if (cluster.managed_by.empty()) {
    std::erase_if(pools, [](const Pool* pool) { return !pool->autoscale; });
  }
  return pools;
}

IpRanges cluster_api_addresses(const Cluster& cluster) {
  IpRanges free = cluster.network.nodes;
  if (!cluster.managed_by.empty()) return free;
  std::int64_t fixed = 0;
  for (const Node& node : cluster.nodes) {
    if (node.address) free = without(free, {*node.address, *node.address});
    fixed += node.address ? 0 : 1;
  }
  // slipway counts up from the bottom. The upper half where that is enough, so that the pool does
  // not move with every change of a maximum: addresses in use cannot be taken out of it.
  const auto total = static_cast<std::int64_t>(count_addresses(free));
  const std::int64_t needed = cluster.most_nodes() - std::ssize(cluster.nodes) + 1;
  std::int64_t wanted = std::max(needed, std::min(total / 2, total - fixed - 1));
  IpRanges taken;
  for (auto range = free.rbegin(); range != free.rend() && wanted > 0; ++range) {
    const std::int64_t count = std::min(wanted, static_cast<std::int64_t>(range->size()));
    taken.push_back({range->last.plus(1 - count), range->last});
    wanted -= count;
  }
  return tidy(taken);
}

ClusterApiUnits cluster_api_units(const std::string& cluster) {
  return {"machines-" + cluster, "watchdog-" + cluster, "autoscaler-" + cluster};
}

}  // namespace slipway::fleet
