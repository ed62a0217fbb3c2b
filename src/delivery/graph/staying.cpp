#include "delivery/graph/staying.hpp"

#include <algorithm>

#include "delivery/graph/delivery.hpp"
#include "delivery/objects.hpp"
#include "gitops/objects.hpp"
#include "gitops/platform.hpp"

namespace slipway::delivery {
namespace {

/// Whether it has a workload, or an engine has what would make one.
bool is_installed(const Target& target, const std::vector<LiveRoot>& roots,
                  const gitops::Unit& unit) {
  const auto exists = [&](const gitops::Probe& probe) {
    using Test = gitops::Probe::Test;
    return (probe.test == Test::rolled_out || probe.test == Test::field) &&
           look_up_metadata(target.kube(), gitops::make_object(probe.api_version, probe.kind,
                                                               probe.name, probe.namespace_name));
  };
  return std::ranges::any_of(unit.ready, exists) ||
         std::ranges::any_of(
             roots, [&](const LiveRoot& root) { return !root.objects_of(unit.name).empty(); });
}

std::vector<std::string> uninstalled_from(Workspace& workspace, const fleet::Cluster& cluster) {
  engine::Graph unused;
  Delivery delivery(workspace, unused);
  const Target& target = delivery.target(cluster.name);
  const std::vector<LiveRoot> roots = delivery.roots_of(cluster.name);
  const std::vector<gitops::Unit> units = gitops::platform_of(workspace.fleet(), cluster).staying;
  std::vector<std::string> gone;
  try {
    for (const fleet::Component& component : cluster.staying) {
      const auto is_there = [&](const gitops::Unit& unit) {
        return unit.component == component.name && unit.part == gitops::Part::workload &&
               is_installed(target, roots, unit);
      };
      if (!target.exists() || std::ranges::none_of(units, is_there)) {
        gone.push_back(component.name);
      }
    }
  } catch (const Error&) {
    // What cannot be seen stays.
  }
  return gone;
}

}  // namespace

void forget_kept(node::ClusterState& state, const std::string& component) {
  Value kept = workspace::kept_in(state);
  kept.erase(component);
  state.edit([&](auto& it) { it.kept = kept; });
}

void notice_uninstalled(Workspace& workspace, const std::vector<std::string>& clusters) {
  bool has_changed = false;
  for (const std::string& name : clusters) {
    const fleet::Cluster* cluster = workspace.fleet().find_cluster(name);
    if (cluster == nullptr || cluster->staying.empty()) continue;
    for (const std::string& component : uninstalled_from(workspace, *cluster)) {
      forget_kept(workspace.cluster(name).state(), component);
      has_changed = true;
    }
  }
  if (has_changed) workspace.fill_lock_from_state();
}

}  // namespace slipway::delivery
