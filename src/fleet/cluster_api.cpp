#include "fleet/cluster_api.hpp"

#include <algorithm>
#include <map>

#include "fleet/layers.hpp"
#include "fleet/ranges.hpp"

namespace slipway::fleet {
namespace {

/// Each with the place that asks for it.
std::map<std::string, Mark> components_for_cluster_api(const Value& file, const std::string& name) {
  std::map<std::string, Mark> needed;
  const auto need_stack = [&](Mark mark) {
    needed.emplace("cert-manager", mark);
    needed.emplace("capi-operator", mark);
  };
  for (const Value::Entry& entry : file["clusters"].entries()) {
    if (!entry.value.is_map()) continue;
    const Value& layer = entry.value.contains("managedBy") ? entry.value : file["defaults"];
    const Value& manager = layer["managedBy"];
    if (entry.key != name) {
      if (manager.text() == name) need_stack(manager.mark());
      continue;
    }
    const Value merged = merge_layers(file, entry.value);
    const Value& provider = merged["autoscaler"]["provider"];
    if (!has_autoscaled_pool(merged)) continue;
    if (!manager.text().empty()) {
      needed.emplace("cluster-autoscaler", manager.mark());
    } else if (provider.text() == "capi") {
      need_stack(provider.mark());
      needed.emplace("cluster-autoscaler", provider.mark());
      // Machines share one Talos config, so only this can give each Node its provider id.
      needed.emplace("proxmox-ccm", provider.mark());
    }
  }
  return needed;
}

}  // namespace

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

Value with_cluster_api_components(const Value& file, const std::string& cluster) {
  Value own = file["clusters"][cluster];
  const Value& stated = file["clusters"][cluster]["components"];
  if (!own.is_map() || !(stated.is_map() || stated.is_null())) return own;
  for (const auto& [name, mark] : components_for_cluster_api(file, cluster)) {
    if (stated.contains(name)) continue;
    Value settings = Value::map();
    settings.set_mark(mark);
    own.at("components").edit_entries().push_back({name, settings, mark});
  }
  return own;
}

}  // namespace slipway::fleet
