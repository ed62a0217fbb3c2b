#include "compose/staying.hpp"

#include <algorithm>

#include "compose/delivery.hpp"
#include "fleet/staying.hpp"
#include "gitops/objects.hpp"
#include "gitops/platform.hpp"
#include "resources/kube/objects.hpp"
#include "resources/kube/release.hpp"

namespace slipway::compose {
namespace {

/// Whether it has a workload, or an engine has what would make one.
bool is_installed(const delivery::Target& target, const std::vector<delivery::LiveRoot>& roots,
                  const gitops::Unit& unit) {
  const auto exists = [&](const gitops::Probe& probe) {
    using Test = gitops::Probe::Test;
    return (probe.test == Test::rolled_out || probe.test == Test::field) &&
           delivery::look_up_metadata(target.kube(),
                                      gitops::make_object(probe.api_version, probe.kind, probe.name,
                                                          probe.namespace_name));
  };
  return std::ranges::any_of(unit.ready, exists) ||
         std::ranges::any_of(roots, [&](const delivery::LiveRoot& root) {
           return !root.objects_of(unit.name).empty();
         });
}

std::vector<std::string> uninstalled_from(Workspace& workspace, const fleet::Cluster& cluster) {
  engine::Graph unused;
  Delivery delivery(workspace, unused);
  const delivery::Target& target = delivery.target(cluster.name);
  const std::vector<delivery::LiveRoot> roots = delivery.roots_of(cluster.name);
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

Value kept_in(const node::ClusterState& state) {
  Value kept = state.get({kept_key});
  if (kept.is_null()) kept = fleet::kept_components(fleet::cluster_lock_from(state.get({"runs"})));
  const Value releases = state.get({delivery::state_key, delivery::Release::kind});
  for (const Value::Entry& release : releases.entries()) {
    if (!release.value["stays"].is_true()) kept.erase(release.key);
  }
  return kept;
}

void remember_kept(node::ClusterState& state, const fleet::Cluster& cluster) {
  state.edit([&](Value& data) { data.set(kept_key, fleet::kept_components(cluster)); });
}

void forget_kept(node::ClusterState& state, const std::string& component) {
  Value kept = kept_in(state);
  kept.erase(component);
  state.edit([&](Value& data) { data.set(kept_key, kept); });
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

}  // namespace slipway::compose
