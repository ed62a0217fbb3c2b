#include "gitops/cluster_api.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "catalog/pattern.hpp"
#include "fleet/model/cluster_api.hpp"
#include "gitops/capi/objects.hpp"
#include "gitops/objects.hpp"
#include "gitops/units.hpp"
#include "gitops/watchdog/watchdog.hpp"
#include "platform/steps.hpp"

namespace slipway::gitops {
namespace {

constexpr const char* autoscaler_name = "cluster-autoscaler";

/// Takes out the autoscaler's units, and returns the one with its chart.
std::optional<Unit> take_autoscaler(std::vector<Unit>& units) {
  std::optional<Unit> taken;
  for (const Unit& unit : units) {
    if (unit.name == autoscaler_name && unit.chart) taken = unit;
  }
  if (!taken) return taken;
  std::erase_if(units, [](const Unit& unit) { return unit.component == autoscaler_name; });
  for (Unit& unit : units) std::erase(unit.depends_on, autoscaler_name);
  return taken;
}

void point_at_machines(Chart& chart, const fleet::Cluster& cluster) {
  Value values = capi::autoscaler_values(cluster);
  catalog::merge_into(values, chart.values);
  chart.values = std::move(values);
}

class ManagerUnits {
 public:
  ManagerUnits(const fleet::Fleet& fleet, const fleet::Cluster& manager, std::vector<Unit>& units)
      : fleet_(fleet),
        units_(units),
        providers_(*std::ranges::find(units, "capi-operator-config", &Unit::name)),
        placement_(platform::placement_facts(
            manager, *platform::find_provider(manager, platform::cluster_api_group), true)) {}

  void add(const fleet::Cluster& cluster) {
    const fleet::ClusterApiUnits names = fleet::cluster_api_units(cluster.name);
    // It has no probe: whether a cluster's machines exist is no part of its manager's health.
    Unit machines = unit_for(cluster, names.machines);
    machines.keep = true;
    machines.objects = capi::machine_objects(fleet_, cluster);
    for (Value& object : machines.objects) {
      if (is_one_of(object["kind"].text(), {"Cluster", "ProxmoxCluster", "KubeadmControlPlane"})) {
        protect(object);
      }
    }
    units_.push_back(std::move(machines));

    Unit watchdog = unit_for(cluster, names.watchdog);
    watchdog.objects =
        slipway::watchdog::objects("machines", "watchdog", watchdog.namespace_name, placement_);
    watchdog.ready = {
        {Probe::Test::rolled_out, "apps/v1", "Deployment", watchdog.namespace_name, "watchdog"}};
    units_.push_back(std::move(watchdog));

    if (cluster.managed_by.empty()) {
      adapt_own_autoscaler(cluster);
    } else {
      add_autoscaler(cluster, names.autoscaler);
    }
  }

 private:
  [[nodiscard]] Unit unit_for(const fleet::Cluster& cluster, const std::string& name) const {
    Unit unit;
    unit.name = unit.component = name;
    unit.namespace_name = capi::namespace_of(cluster.name);
    unit.namespaces = {{unit.namespace_name, {{"pod-security.kubernetes.io/enforce", "baseline"}}}};
    unit.deliverer = providers_.deliverer;
    unit.depends_on = {providers_.name};
    return unit;
  }

  void adapt_own_autoscaler(const fleet::Cluster& cluster) {
    const auto found = std::ranges::find(units_, autoscaler_name, &Unit::name);
    if (found != units_.end() && found->chart) point_at_machines(*found->chart, cluster);
  }

  void add_autoscaler(const fleet::Cluster& cluster, const std::string& name) {
    std::vector<Unit> own =
        units_of(fleet_, cluster, platform::resolved_components(fleet_, cluster));
    const std::optional<Unit> source = take_autoscaler(own);
    if (!source) return;
    Unit unit = unit_for(cluster, name);
    Chart& chart = unit.chart.emplace(*source->chart);
    point_at_machines(chart, cluster);
    const Value& stated = cluster.find_component(autoscaler_name)->values;
    for (const auto& [key, fact] :
         {std::pair("nodeSelector", "selector"), std::pair("tolerations", "tolerations")}) {
      if (stated.contains(key)) continue;
      chart.values.erase(key);
      if (!placement_[fact].is_null()) chart.values.set(key, placement_[fact]);
    }
    // Its pod waits for the cluster's kubeconfig, and the manager must not wait for that.
    for (const Probe& probe : source->ready) {
      unit.ready.push_back(
          {Probe::Test::exists, probe.api_version, probe.kind, unit.namespace_name, probe.name});
    }
    units_.push_back(std::move(unit));
  }

  const fleet::Fleet& fleet_;
  std::vector<Unit>& units_;
  const Unit providers_;
  const Value placement_;
};

}  // namespace

void add_cluster_api_units(const fleet::Fleet& fleet, const fleet::Cluster& cluster,
                           std::vector<Unit>& units) {
  if (!cluster.managed_by.empty()) take_autoscaler(units);
  for (const fleet::Cluster* managed : managed_from(fleet, cluster.name)) {
    ManagerUnits(fleet, cluster, units).add(*managed);
  }
}

}  // namespace slipway::gitops
