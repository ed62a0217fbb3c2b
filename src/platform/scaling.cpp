#include "fleet/model/scaling.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "platform/steps.hpp"

namespace slipway::platform {
namespace {

/// Their records share one ConfigMap, which holds 1 MiB.
constexpr int most_on_demand_nodes = 500;

bool has_scaled_pool(const Cluster& cluster) {
  return cluster.autoscaler && std::ranges::any_of(cluster.workers, [](const Pool& pool) {
           return pool.autoscale.has_value();
         });
}

void turn_on_autoscaler(Cluster& cluster, Problems& problems) {
  if (const Component* named = cluster.find_component(fleet::autoscaler_component)) {
    if (!named->is_own()) return;
    problems.add(
        named->marks.self,
        fmt::format("your own component has the name of cluster {}'s autoscaler", cluster.name),
        R"(rename it; to change the autoscaler, give only "version" and "values")");
    return;
  }
  turn_on(cluster, std::string(fleet::autoscaler_component), cluster.autoscaler->marks.self);
}

void check_scaled_pool(const Pool& pool, Problems& problems) {
  if (pool.max_unavailable > 1) {
    problems.add(
        pool.marks["maxUnavailable"],
        fmt::format("pool {} is autoscaled, so its nodes are replaced one at a time", pool.name),
        "remove maxUnavailable");
  }
  for (const DataDisk& disk : pool.machine.disks) {
    if (disk.use != DiskUse::longhorn && disk.use != DiskUse::ceph) continue;
    problems.add(disk.marks["use"],
                 fmt::format("pool {} is autoscaled, so its disk {} cannot hold {} data, which a "
                             "scale-down would delete",
                             pool.name, disk.name, to_string(disk.use)),
                 "put that disk in a pool with a count");
  }
}

}  // namespace

void resolve_scaling(Cluster& cluster, Problems& problems) {
  if (!has_scaled_pool(cluster)) return;
  turn_on_autoscaler(cluster, problems);
  if (cluster.autoscaler->provider != fleet::AutoscalerProvider::native) return;
  int most = 0;
  for (Pool& pool : cluster.workers) {
    if (!pool.autoscale) continue;
    most += pool.autoscale->max;
    check_scaled_pool(pool, problems);
    pool.labels[std::string(pool_label)] = pool.name;
    pool.labels.emplace(fleet::size_label, fmt::format("{}c-{}", pool.machine.cores,
                                                       format_size(pool.machine.memory)));
  }
  if (most <= most_on_demand_nodes) return;
  problems.add(cluster.marks["workers"],
               fmt::format("the autoscaled pools of {} may have {} nodes, and the provider keeps "
                           "track of {} at most",
                           cluster.name, most, most_on_demand_nodes),
               "lower a maximum");
}

Value scaling_facts(const Cluster& cluster, const Component& component) {
  if (!has_scaled_pool(cluster)) return {};
  const fleet::Autoscaler& autoscaler = *cluster.autoscaler;
  const bool is_native = autoscaler.provider == fleet::AutoscalerProvider::native;
  Value flags;
  for (const auto& [name, value] : autoscaler.flags) flags.set(name, value);
  Component on_control_plane;
  on_control_plane.run_on = "controlPlane";
  const Pool* host_pool = cluster.find_pool(component.run_on);
  return Value::map(
      {{"native", is_native},
       {"image", is_native && !autoscaler.image.empty() ? Value(autoscaler.image) : Value()},
       {"clientFile", fleet::provider_client_file(autoscaler)},
       // cluster-autoscaler refuses to start with both.
       {"balancingLabel",
        flags.contains("balancing-ignore-label") ? Value() : Value(fleet::size_label)},
       {"flags", flags},
       {"home", placement_facts(cluster, on_control_plane, false)},
       {"runsOnScaledPool", host_pool != nullptr && host_pool->autoscale.has_value()}});
}

}  // namespace slipway::platform
