#include "compose/day_two_steps.hpp"

#include <set>

#include "compose/automatic_backup.hpp"
#include "compose/checks.hpp"
#include "gitops/platform.hpp"
#include "resources/node/new_disks.hpp"
#include "resources/node/new_osds.hpp"
#include "resources/node/recovery.hpp"

namespace slipway::compose {
namespace {

/// The step that sees the node configured, which is the first to be ordered before its roll.
const engine::Resource& step_before_roll(const engine::Graph& graph, const NodeSteps& steps) {
  return graph[graph.acting_order()[graph.index_of(*steps.roll)].front()];
}

void add_recovery(const GraphParts& parts, const ClusterGraph& cluster) {
  engine::Graph& graph = parts.graph;
  std::vector<node::Machine*> machines;
  for (const NodeSteps& steps : cluster.nodes) {
    if (steps.machine) machines.push_back(steps.machine.get());
  }
  const node::Snapshot& snapshot = parts.requests.snapshot;
  const auto& recovery =
      graph.add_step<node::EtcdRecovery>("recover", cluster.roster.cluster, snapshot, machines);
  for (const NodeSteps& steps : cluster.nodes) {
    graph.order(steps.machine ? step_before_roll(graph, steps) : *steps.retirement, recovery);
    if (steps.machine) graph.order(recovery, *steps.roll);
  }
  add_backup_before_restore(parts, cluster, recovery);
  graph.order(recovery, *cluster.api_is_ready);
  graph.order(*cluster.api_is_ready,
              graph.add<node::Reunion>(cluster.roster.cluster, snapshot.machines));
}

void add_new_disks(engine::Graph& graph, const ClusterGraph& cluster,
                   const std::vector<const NodeSteps*>& growing) {
  for (const NodeSteps* own : growing) {
    const auto& disks = graph.add<node::NewLonghornDisks>(*own->machine);
    graph.order(step_before_roll(graph, *own), disks);
    for (const NodeSteps& steps : cluster.nodes) {
      const bool is_leaving = steps.retirement != nullptr && !steps.berth.vm->is_gone();
      const bool has_joined =
          cluster.roster.cluster.state().has_joined(steps.berth.vm->record().node);
      if (is_leaving) {
        graph.order(disks, *steps.retirement);
      } else if (has_joined && steps.retirement == nullptr && steps.roll != nullptr) {
        graph.order(disks, *steps.roll);
      }
    }
  }
}

node::CephLayout ceph_layout(const Roster& roster) {
  if (roster.spec.find_component("rook-ceph") == nullptr) return {};
  const gitops::Platform platform = gitops::platform_of(roster.fleet, roster.spec);
  const gitops::Unit* unit = platform.find_unit("rook-ceph-cluster");
  if (unit == nullptr || !unit->chart) return {};
  return {unit->namespace_name, unit->chart->values["cephClusterSpec"]["storage"]["nodes"],
          unit->deliverer == gitops::Deliverer::slipway};
}

void add_new_osds(const GraphParts& parts, ClusterGraph& cluster) {
  const Roster& roster = cluster.roster;
  if (!roster.cluster.state().is_initialised() || roster.cluster.is_restoring()) return;
  const node::CephLayout layout = ceph_layout(roster);
  std::set<std::string> growing;
  for (NodeSteps& steps : cluster.nodes) {
    const fleet::Node* node = steps.berth.node;
    if (node == nullptr || parts.requests.reboot.contains(node->name) ||
        !node::note_new_osds(roster.cluster, layout, *node, steps.berth.final_record())) {
      continue;
    }
    growing.insert(node->name);
    steps.new_osds = &parts.graph.add<node::NewOsds>(roster.cluster, layout, node->name);
    const bool stays = steps.retirement == nullptr && roster.cluster.state().has_joined(node->name);
    parts.graph.order(stays ? step_before_roll(parts.graph, steps) : *steps.join, *steps.new_osds);
  }
  if (!parts.requests.any()) node::keep_new_osds_of(roster.cluster, growing);
}

}  // namespace

void add_day_two_steps(const GraphParts& parts, ClusterGraph& cluster) {
  add_new_osds(parts, cluster);
  std::vector<const NodeSteps*> growing;
  for (const NodeSteps& steps : cluster.nodes) {
    if (steps.machine && node::note_new_longhorn_disks(*steps.machine)) growing.push_back(&steps);
  }
  if (!parts.requests.any()) add_new_disks(parts.graph, cluster, growing);
  if (!parts.requests.restore.empty()) add_recovery(parts, cluster);
  add_backup_before_talos(parts, cluster);
}

engine::Diff check_upgrades(Workspace& workspace, const ClusterGraph& cluster) {
  std::vector<vm::Spec> upgrading;
  for (const NodeSteps& steps : cluster.nodes) {
    if (steps.machine && !steps.machine->image_changes().empty())
      upgrading.push_back(steps.machine->spec());
  }
  return check_factory(workspace, upgrading);
}

}  // namespace slipway::compose
