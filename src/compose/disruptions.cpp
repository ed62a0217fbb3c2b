// The order in which nodes are disturbed, and whether etcd can bear it.

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "compose/cluster_graph.hpp"

namespace slipway::compose {
namespace {

using engine::Resource;
using Mode = node::Machine::Mode;

enum class Turn { half_done, broken, worker_removal, control_plane_removal, control_plane, worker };

struct Unit {
  Turn turn;
  const NodeSteps* steps;
  const Resource* first;
  const Resource* last;
};

const engine::Diff& planned(const engine::Graph& graph, const engine::Plan& plan,
                            const Resource* resource) {
  static const engine::Diff none;
  return resource != nullptr ? plan.diffs[graph.index_of(*resource)] : none;
}

bool is_control_plane(const NodeSteps& steps) {
  return steps.berth.vm->record().role == fleet::Role::control_plane;
}

bool is_not_ready(node::Cluster& cluster, const std::string& node) {
  try {
    const auto& nodes = cluster.surveyed_nodes();
    return !nodes.contains(node) || !nodes.at(node).is_ready;
  } catch (const Error&) {
    return false;
  }
}

Turn turn_of(const ClusterGraph& cluster, const NodeSteps& steps) {
  const std::string& name = steps.berth.vm->record().node;
  const Value progress = cluster.roster.cluster.state().get({"nodes", name});
  if (progress.contains("roll") || progress.contains("retiring")) return Turn::half_done;
  // A sole control plane needs its stand-in first, whatever state it is in.
  const bool awaits_stand_in = cluster.roster.stand_in && is_control_plane(steps);
  if (!awaits_stand_in && is_not_ready(cluster.roster.cluster, name)) return Turn::broken;
  if (steps.berth.node == nullptr) {
    return is_control_plane(steps) ? Turn::control_plane_removal : Turn::worker_removal;
  }
  return is_control_plane(steps) ? Turn::control_plane : Turn::worker;
}

/// How many of its like may be under way at once.
std::size_t width_of(const ClusterGraph& cluster, const Unit& unit) {
  if (unit.turn != Turn::worker) return 1;
  return static_cast<std::size_t>(
      cluster.roster.spec.find_pool(unit.steps->berth.node->pool)->max_unavailable);
}

void chain(engine::Graph& graph, const ClusterGraph& cluster, const std::vector<Unit>& units) {
  for (std::size_t i = 0; i < units.size(); ++i) {
    const auto is_alike = [&](std::size_t other) {
      return units[other].turn == units[i].turn &&
             units[other].steps->berth.vm->record().pool == units[i].steps->berth.vm->record().pool;
    };
    std::size_t group_start = i;
    while (group_start > 0 && is_alike(group_start - 1)) --group_start;
    const std::size_t width = width_of(cluster, units[i]);
    if (i - group_start >= width) {
      graph.order(*units[i - width].last, *units[i].first);
    } else if (group_start > 0) {
      const std::size_t lanes = std::min(width_of(cluster, units[group_start - 1]), group_start);
      for (std::size_t lane = 1; lane <= lanes; ++lane) {
        graph.order(*units[group_start - lane].last, *units[i].first);
      }
    }
  }
}

}  // namespace

void order_disruptions(engine::Graph& graph, const engine::Plan& plan,
                       const ClusterGraph& cluster) {
  const node::ClusterState& state = cluster.roster.cluster.state();
  if (!state.is_initialised()) return;
  std::vector<Unit> units;
  std::vector<const Resource*> arrivals;
  for (const NodeSteps& steps : cluster.nodes) {
    const vm::Vm& vm = *steps.berth.vm;
    if (!planned(graph, plan, steps.retirement).changes.empty() && !vm.is_gone()) {
      units.push_back({turn_of(cluster, steps), &steps, steps.retirement,
                       steps.join != nullptr ? steps.join : steps.retirement});
    } else if (vm.is_gone() || !state.has_joined(vm.record().node)) {
      arrivals.push_back(steps.join != nullptr ? steps.join : steps.retirement);
    } else if (!planned(graph, plan, steps.roll).changes.empty() || vm.is_stopped()) {
      if (steps.roll != nullptr)
        units.push_back({turn_of(cluster, steps), &steps, steps.roll, steps.roll});
    }
  }
  std::ranges::stable_sort(units, {}, &Unit::turn);
  chain(graph, cluster, units);
  for (const Unit& unit : units) {
    if (unit.turn <= Turn::broken) continue;
    for (const Resource* arrival : arrivals) graph.order(*arrival, *unit.first);
  }
}

engine::Diff check_quorum(const engine::Graph& graph, const engine::Plan& plan,
                          const ClusterGraph& cluster) {
  const node::ClusterState& state = cluster.roster.cluster.state();
  std::size_t members = 0;
  std::vector<std::string> lost;
  std::vector<std::string> down;
  std::vector<const NodeSteps*> disturbed;
  for (const Berth& berth : cluster.roster.berths) {
    if (!berth.vm || berth.vm->record().role != fleet::Role::control_plane) continue;
    const std::string& name = berth.vm->record().node;
    if (!state.has_joined(name) || state.of_node(name, "retiring").is_true()) continue;
    ++members;
    const auto steps = std::ranges::find_if(
        cluster.nodes, [&](const NodeSteps& entry) { return &entry.berth == &berth; });
    const bool is_in_graph = steps != cluster.nodes.end();
    const Mode mode = is_in_graph && steps->machine ? steps->machine->mode() : Mode::off;
    const bool is_disturbed =
        is_in_graph &&
        std::max(planned(graph, plan, steps->retirement).disruption(),
                 planned(graph, plan, steps->roll).disruption()) > engine::Disruption::none;
    if (berth.vm->is_gone() || mode == Mode::maintenance) {
      lost.push_back(name);
    } else if (is_disturbed) {
      if (mode != Mode::silent && berth.vm->is_running()) disturbed.push_back(&*steps);
    } else if (mode == Mode::silent || berth.vm->state() == vm::Vm::State::unknown ||
               (!is_in_graph && berth.vm->is_stopped())) {
      down.push_back(name);
    }
  }
  const std::string& name = cluster.roster.spec.name;
  if (!lost.empty() && members - lost.size() <= members / 2) {
    return {
        .refusals = {Error(
            fmt::format("etcd of cluster {} has lost its quorum for good, with the disks of {}",
                        name, join(lost, ", ")),
            fmt::format("`slipway restore {0} --from BACKUP` brings it back; `slipway destroy -c "
                        "{0}` gives it up",
                        name))}};
  }
  engine::Diff findings;
  for (const NodeSteps* steps : disturbed) {
    const bool leaves = steps->retirement != nullptr;
    if (members == 1 && !leaves) {
      findings.warnings.push_back(fmt::format(
          "cluster {} has one control plane, so its API is down while that restarts", name));
    } else if (!down.empty() && members - down.size() - 1 <= (members - (leaves ? 1 : 0)) / 2) {
      return {
          .refusals = {Error(
              fmt::format("etcd would lose its quorum without {}, since {} cannot be seen working",
                          steps->berth.vm->record().node, join(down, ", ")),
              "mend that first, with its host, `slipway reboot` or `slipway replace`")}};
    }
  }
  return findings;
}

}  // namespace slipway::compose
