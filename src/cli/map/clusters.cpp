// Clusters as trees: a hub or a management cluster, then those that it serves.

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/map/sections.hpp"

namespace slipway::map {
namespace {

/// With more spokes than this, one frame holds them in rows.
constexpr std::size_t most_branches = 4;

std::string parent_of(const fleet::Cluster& cluster) {
  return cluster.hub.empty() || cluster.hub == cluster.name ? cluster.managed_by : cluster.hub;
}

std::string describe_pools(const fleet::Cluster& cluster) {
  std::vector<std::string> parts;
  for (const fleet::Pool* pool : cluster.pools()) {
    const auto count =
        static_cast<std::size_t>(std::ranges::count(cluster.nodes, pool->name, &fleet::Node::pool));
    if (pool->role == fleet::Role::control_plane) {
      parts.push_back(counted(count, "control plane"));
    } else if (pool->autoscale) {
      parts.push_back(
          fmt::format("{} to {} {}", pool->autoscale->min, pool->autoscale->max, pool->name));
    } else {
      parts.push_back(fmt::format("{} {}", count, pool->name));
    }
  }
  return join(parts, ", ");
}

std::string describe_delivery(const fleet::Cluster& cluster) {
  std::vector<std::string> parts;
  if (cluster.engine != fleet::Engine::none) {
    parts.emplace_back(cluster.engine == fleet::Engine::flux ? "runs Flux" : "runs Argo CD");
  }
  if (!cluster.hub.empty() && cluster.hub != cluster.name)
    parts.push_back("spoke of " + cluster.hub);
  if (!cluster.managed_by.empty()) parts.push_back("managed by " + cluster.managed_by);
  if (cluster.is_protected) parts.emplace_back("protected");
  return join(parts, ", ");
}

Html draw_cluster_card(const Subject& subject, const fleet::Cluster& cluster) {
  const std::string system = cluster.traits().boots_cloud_image
                                 ? to_string(cluster.distribution)
                                 : "Talos " + cluster.talos.version.str();
  return box({"card cluster", subject.colour_of(cluster.name)},
             box({"row spread"}, Html::element("h3", {"name"}, cluster.name) +
                                     span({"soft"}, describe_delivery(cluster))) +
                 box({}, describe_pools(cluster)) +
                 box({"soft"}, fmt::format("{}, Kubernetes {}", system, cluster.kubernetes.str())));
}

Html draw_tree(const Subject& subject, const fleet::Cluster& cluster,
               std::set<std::string>& drawn) {
  drawn.insert(cluster.name);
  Html spokes;
  std::size_t count = 0;
  for (const fleet::Cluster& other : subject.clusters) {
    if (parent_of(other) != cluster.name || drawn.contains(other.name)) continue;
    spokes += draw_tree(subject, other, drawn);
    ++count;
  }
  if (count > 0) spokes = box({count > most_branches ? "spokes many" : "spokes"}, spokes);
  return box({"tree"}, draw_cluster_card(subject, cluster) + spokes);
}

}  // namespace

Html draw_clusters(const Subject& subject) {
  std::set<std::string> drawn;
  Html trees;
  // The second pass finds clusters that serve each other, and so have no root.
  for (const bool only_roots : {true, false}) {
    for (const fleet::Cluster& cluster : subject.clusters) {
      if (drawn.contains(cluster.name) || (only_roots && !parent_of(cluster).empty())) continue;
      trees += draw_tree(subject, cluster, drawn);
    }
  }
  return box({"forest"}, trees);
}

}  // namespace slipway::map
