#include "delivery/graph/managed_units.hpp"

#include "base/text.hpp"
#include "delivery/release.hpp"
#include "fleet/model/cluster_api.hpp"

namespace slipway::delivery {
namespace {

std::vector<std::string> unit_names_for(const std::string& cluster) {
  const fleet::ClusterApiUnits names = fleet::cluster_api_units(cluster);
  return {names.machines, names.watchdog, names.autoscaler};
}

}  // namespace

const fleet::Cluster* absent_cluster_served_by(const Workspace& workspace,
                                               const std::string& manager,
                                               const std::string& unit) {
  for (const fleet::Cluster& cluster : workspace.fleet().clusters) {
    if (cluster.managed_by == manager && !workspace.has_state(cluster.name) &&
        is_one_of(unit, unit_names_for(cluster.name))) {
      return &cluster;
    }
  }
  return nullptr;
}

std::set<std::string> units_of_unlisted_clusters(Workspace& workspace, const std::string& manager) {
  std::vector<std::string> unvisited;
  for (const std::string& name : workspace.cluster_names()) {
    if (workspace.fleet().find_cluster(name) != nullptr ||
        workspace.cluster(name).state().read().cluster_api.manager != manager) {
      continue;
    }
    for (const std::string& unit : unit_names_for(name)) unvisited.push_back(unit);
  }
  const state::Document& state = workspace.cluster(manager).state().document();
  std::set<std::string> units;
  while (!unvisited.empty()) {
    const std::string unit = std::move(unvisited.back());
    unvisited.pop_back();
    if (!units.insert(unit).second) continue;
    for (const std::string& needed : record_in(state, Installation::kind, unit).needs)
      unvisited.push_back(needed);
  }
  return units;
}

}  // namespace slipway::delivery
