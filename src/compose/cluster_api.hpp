#pragma once

// Clusters and pools that Cluster API runs.

#include <list>
#include <map>
#include <string>
#include <vector>

#include "compose/delivery.hpp"
#include "compose/status.hpp"
#include "resources/capi/manager.hpp"
#include "resources/site/site.hpp"

namespace slipway::compose {

/// Cluster API's part of a graph that converges.
class ClusterApi {
 public:
  ClusterApi(Delivery& delivery, DeliveryOptions options)
      : delivery_(delivery), options_(options) {}

  /// In place of add_cluster(), for a cluster with `managedBy`: milestones, and no nodes.
  ClusterGraph add_managed(const GraphParts& parts, Roster& roster);
  /// For every cluster. Adds its own autoscaled pools if they are Cluster API's, or their removal,
  /// and orders its machines before what would take from the provider.
  void add_pools(const GraphParts& parts, const ClusterGraph& cluster, const site::Stages& site);
  /// Whether the cluster has no API yet, and this run is not going to wait for one.
  [[nodiscard]] bool is_left_to_start(const std::string& cluster) const {
    return left_to_start_.contains(cluster);
  }
  [[nodiscard]] engine::Diff warnings() const;

 private:
  void add_own_pools(const GraphParts& parts, const ClusterGraph& cluster,
                     const site::Stages& site);
  /// Returns the resource after which the manager has all that it needs.
  const engine::Resource& add_handover(const GraphParts& parts, const ClusterGraph& cluster,
                                       const capi::Manager& manager);
  const capi::Manager& record_manager(Workspace& workspace, const Roster& roster);

  Delivery& delivery_;
  DeliveryOptions options_;
  std::list<capi::Manager> managers_;
  std::set<std::string> left_to_start_;
  std::map<std::string, const engine::Resource*> handovers_;
};

/// The way to the objects that the cluster's state records.
capi::Manager manager_from_state(Workspace& workspace, const std::string& cluster);

/// Adds the deletion of each of these clusters' machines, before all else that the graph has for it
/// and for the clusters that run it. `managers` must outlive the graph. Returns refusals.
engine::Diff add_machine_removals(Workspace& workspace, engine::Graph& graph,
                                  const std::vector<std::string>& going,
                                  std::list<capi::Manager>& managers);

/// The host that holds the group's template.
std::string template_host(Workspace& workspace, const std::vector<std::string>& hosts);
/// Whether Cluster API could make these clusters' machines.
engine::Diff check_cluster_api(Workspace& workspace, Images& images,
                               const std::list<Roster>& rosters, const Requests& requests);

/// Adds the cluster's Machines as nodes, and what is wrong with its groups.
void add_machine_status(Workspace& workspace, ClusterStatus& status);

}  // namespace slipway::compose
