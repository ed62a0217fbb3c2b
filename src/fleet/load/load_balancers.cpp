#include <fmt/core.h>

#include "fleet/load/address_plan.hpp"
#include "fleet/model/ranges.hpp"
#include "platform/resolve.hpp"

namespace slipway::fleet {
namespace {

/// By their keys in the lock, so that the order of the file does not matter.
std::map<std::string, Expose*> find_load_balancers(Cluster& cluster, Problems& problems) {
  std::map<std::string, Expose*> found;
  for (Component& component : cluster.components) {
    for (Expose& expose : component.expose) {
      if (expose.kind != ExposeKind::load_balancer) continue;
      const std::string key = load_balancer_key(component, expose);
      if (found.emplace(key, &expose).second) continue;
      problems.add(expose.marks["loadBalancer"], key + " has two load balancers",
                   "keep one, or name each one's service");
    }
  }
  return found;
}

void assign(Cluster& cluster, const std::map<std::string, Ipv4>& locked, Problems& problems) {
  const std::map<std::string, Expose*> balancers = find_load_balancers(cluster, problems);
  IpRanges free = cluster.network.load_balancers;
  const auto take = [&](Ipv4 address) {
    free = without(free, {address, address});
    return address;
  };
  for (const auto& [_, expose] : balancers) {
    if (expose->address) take(*expose->address);
  }
  for (const auto& [key, expose] : balancers) {
    const auto kept = locked.find(key);
    if (expose->address || kept == locked.end() || !holds(free, kept->second)) continue;
    expose->address = take(kept->second);
  }
  // A nameserver in this range is a load balancer that someone runs already.
  for (const Ipv4 server : cluster.network.nameservers) take(server);
  for (const auto& [key, expose] : balancers) {
    if (expose->address) continue;
    if (!free.empty()) {
      // From the top: MetalLB serves other Services from the bottom, and they keep what they have.
      expose->address = take(free.back().last);
      continue;
    }
    problems.add(
        expose->marks["loadBalancer"],
        fmt::format("network.loadBalancers of {} has no address left for {}", cluster.name, key),
        "state a wider network.loadBalancers");
  }
}

}  // namespace

const Component* announcer_of_default_range(const Cluster& cluster) {
  return cluster.network.marks.stated("loadBalancers")
             ? nullptr
             : platform::find_provider(cluster, "address-pool");
}

Diagnostic no_default_range(const Fleet& fleet, const Cluster& cluster) {
  const Component& announcer = *announcer_of_default_range(cluster);
  return fleet.diagnostic(
      announcer.marks.self,
      fmt::format("{} needs network.loadBalancers, since cluster {} shares its subnet",
                  announcer.name, cluster.name),
      "state addresses that nothing uses and no DHCP server gives out, as first-last");
}

void refuse_new_default_ranges(const Fleet& fleet) {
  std::vector<Diagnostic> problems;
  for (const Cluster& cluster : fleet.clusters) {
    const Component* announcer = announcer_of_default_range(cluster);
    if (announcer == nullptr || !cluster.network.marks.stated("nodes")) continue;
    const auto locked = fleet.lock.clusters.find(cluster.name);
    if (locked == fleet.lock.clusters.end() || !locked->second.charts.contains(announcer->name))
      problems.push_back(no_default_range(fleet, cluster));
  }
  if (!problems.empty()) throw InputError(std::move(problems));
}

void assign_load_balancers(Fleet& fleet, Problems& problems) {
  for (Cluster& cluster : fleet.clusters) {
    if (!has_plan(cluster.network)) continue;
    const auto entry = fleet.lock.clusters.find(cluster.name);
    assign(cluster,
           entry != fleet.lock.clusters.end() ? entry->second.load_balancers
                                              : std::map<std::string, Ipv4>(),
           problems);
  }
}

}  // namespace slipway::fleet
