#include "compose/day_two_steps.hpp"

#include "compose/automatic_backup.hpp"
#include "compose/checks.hpp"
#include "resources/node/new_disks.hpp"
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
  const auto& recovery = graph.add<node::EtcdRecovery>(cluster.roster.cluster, snapshot, machines);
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

}  // namespace

void add_day_two_steps(const GraphParts& parts, const ClusterGraph& cluster) {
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
