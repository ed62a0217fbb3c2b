// The order in which nodes are disturbed, and whether etcd can bear it.

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "compose/cluster_graph.hpp"
#include "resources/node/etcd.hpp"

namespace slipway::compose {
namespace {

using engine::Resource;
using Mode = node::Machine::Mode;

enum class Turn {
  half_done,
  broken,
  worker_removal,
  control_plane_removal,
  control_plane,
  worker,
  last
};

struct NodeTurn {
  Turn turn;
  const NodeSteps* steps;
  const Resource* first;
  const Resource* last;
};

const engine::Diff& planned(const engine::Graph& graph, const engine::Plan& plan,
                            const Resource* resource) {
  static const engine::Diff none;
  return resource != nullptr ? plan.of(graph.address_of(*resource)) : none;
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
  if (steps.goes_last) return Turn::last;
  const std::string& name = steps.berth.vm->record().node;
  const Value progress = cluster.roster.cluster.state().get({"nodes", name});
  if (progress.contains("roll") || progress.contains("retiring") || progress.contains("draining")) {
    return Turn::half_done;
  }
  // A sole control plane needs its stand-in first, whatever state it is in.
  const bool awaits_stand_in = cluster.roster.stand_in && is_control_plane(steps);
  // A Node stays Ready for a while after its VM has stopped.
  const bool is_down = steps.berth.vm->is_stopped() || is_not_ready(cluster.roster.cluster, name);
  if (!awaits_stand_in && is_down) return Turn::broken;
  if (steps.berth.node == nullptr) {
    return is_control_plane(steps) ? Turn::control_plane_removal : Turn::worker_removal;
  }
  return is_control_plane(steps) ? Turn::control_plane : Turn::worker;
}

/// How many of its like may be under way at once.
std::size_t width_of(const ClusterGraph& cluster, const NodeTurn& unit) {
  if (unit.turn != Turn::worker) return 1;
  return static_cast<std::size_t>(
      cluster.roster.spec.find_pool(unit.steps->berth.node->pool)->max_unavailable);
}

void chain(engine::Graph& graph, const ClusterGraph& cluster, const std::vector<NodeTurn>& units) {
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

/// etcd's members, by what the plan finds them to be.
struct Voters {
  std::size_t members = 0;
  std::vector<std::string> lost;
  /// Not working, and not about to be mended.
  std::vector<std::string> down;
  /// Working, and about to restart or go.
  std::vector<const NodeSteps*> disturbed;
};

/// The members that etcd itself finds fault with, since a node may answer while its member does
/// not.
std::set<std::string> ailing_members(node::Cluster& cluster) {
  std::set<std::string> names;
  try {
    for (const node::Member& member : node::EtcdView::observe(cluster).members) {
      if (!member.is_healthy() && !member.is_learner) names.insert(member.name);
    }
  } catch (const Error&) {
    // Without quorum there is none to lose.
  }
  return names;
}

Voters count_voters(const engine::Graph& graph, const engine::Plan& plan,
                    const ClusterGraph& cluster) {
  const node::ClusterState& state = cluster.roster.cluster.state();
  const auto is_disturbed = [&](const NodeSteps& steps) {
    return is_control_plane(steps) &&
           std::max(planned(graph, plan, steps.retirement).disruption(),
                    planned(graph, plan, steps.roll).disruption()) > engine::Disruption::none;
  };
  const std::set<std::string> ailing = std::ranges::any_of(cluster.nodes, is_disturbed)
                                           ? ailing_members(cluster.roster.cluster)
                                           : std::set<std::string>();
  Voters voters;
  for (const Berth& berth : cluster.roster.berths) {
    if (!berth.vm || berth.vm->record().role != fleet::Role::control_plane) continue;
    const std::string& name = berth.vm->record().node;
    const Value progress = state.get({"nodes", name});
    if (!progress["joined"].is_true() || progress.contains("retiring")) continue;
    ++voters.members;
    const auto steps = std::ranges::find_if(
        cluster.nodes, [&](const NodeSteps& entry) { return &entry.berth == &berth; });
    const bool is_in_graph = steps != cluster.nodes.end();
    const Mode mode = is_in_graph && steps->machine ? steps->machine->mode() : Mode::off;
    const bool is_working =
        berth.vm->is_running() && mode != Mode::silent && !ailing.contains(name);
    const bool is_on_its_way = is_in_graph && (berth.vm->is_stopped() || progress.contains("roll"));
    if (berth.vm->is_gone() || mode == Mode::maintenance) {
      voters.lost.push_back(name);
    } else if (is_in_graph && is_disturbed(*steps)) {
      if (is_working) voters.disturbed.push_back(&*steps);
    } else if (!is_working && !is_on_its_way) {
      voters.down.push_back(name);
    }
  }
  return voters;
}

}  // namespace

bool goes_last(const ClusterGraph& cluster, const NodeSteps& steps) {
  const node::ClusterState& state = cluster.roster.cluster.state();
  const auto is_scaled = [](const fleet::Pool& pool) { return pool.autoscale.has_value(); };
  return steps.berth.node == nullptr && steps.berth.vm->is_running() &&
         state.has_joined(steps.berth.vm->record().node) &&
         std::ranges::any_of(cluster.roster.spec.workers, is_scaled) &&
         turn_of(cluster, steps) == Turn::worker_removal;
}

void order_disruptions(engine::Graph& graph, const engine::Plan& plan,
                       const ClusterGraph& cluster) {
  const node::ClusterState& state = cluster.roster.cluster.state();
  if (!state.is_initialised() || cluster.roster.cluster.is_restoring()) return;
  std::vector<NodeTurn> units;
  std::vector<const Resource*> arrivals;
  std::vector<const Resource*> new_osds;
  for (const NodeSteps& steps : cluster.nodes) {
    const vm::Vm& vm = *steps.berth.vm;
    if (!planned(graph, plan, steps.retirement).changes.empty() && !vm.is_gone()) {
      const Resource* last = steps.join != nullptr ? steps.join : steps.retirement;
      units.push_back({turn_of(cluster, steps), &steps, steps.retirement,
                       steps.new_osds != nullptr ? steps.new_osds : last});
      continue;
    }
    if (steps.new_osds != nullptr) new_osds.push_back(steps.new_osds);
    if (vm.is_gone() || !state.has_joined(vm.record().node)) {
      arrivals.push_back(steps.join != nullptr ? steps.join : steps.retirement);
    } else if (!planned(graph, plan, steps.roll).changes.empty() || vm.is_stopped()) {
      // A removal that was called off gives its disks back, which another node's data may need.
      const Value progress = state.get({"nodes", vm.record().node});
      const bool is_given_back =
          (progress.contains("evicting") || progress.contains("osds")) &&
          planned(graph, plan, steps.roll).disruption() == engine::Disruption::none;
      const Turn turn = is_given_back ? Turn::half_done : turn_of(cluster, steps);
      if (steps.roll != nullptr) units.push_back({turn, &steps, steps.roll, steps.roll});
    }
  }
  std::ranges::stable_sort(units, {}, &NodeTurn::turn);
  chain(graph, cluster, units);
  for (const NodeTurn& unit : units) {
    if (unit.turn <= Turn::broken) continue;
    for (const Resource* arrival : arrivals) graph.order(*arrival, *unit.first);
    if (unit.steps->retirement == nullptr &&
        planned(graph, plan, unit.first).disruption() != engine::Disruption::data_loss) {
      continue;
    }
    for (const Resource* osds : new_osds) graph.order(*osds, *unit.first);
  }
}

engine::Diff check_quorum(const engine::Graph& graph, const engine::Plan& plan,
                          const ClusterGraph& cluster) {
  if (cluster.roster.cluster.is_restoring()) return {};
  const Voters voters = count_voters(graph, plan, cluster);
  const std::size_t members = voters.members;
  const std::string& name = cluster.roster.spec.name;
  if (!voters.lost.empty() && members - voters.lost.size() <= members / 2) {
    return {
        .refusals = {Error(
            fmt::format("etcd of cluster {} has lost its quorum for good, with the disks of {}",
                        name, join(voters.lost, ", ")),
            fmt::format("`slipway restore {0} --from BACKUP` brings it back; `slipway destroy -c "
                        "{0}` gives it up",
                        name))}};
  }
  const auto in_the_end =
      std::ranges::count(cluster.roster.spec.nodes, fleet::Role::control_plane, &fleet::Node::role);
  engine::Diff findings;
  for (const NodeSteps* steps : voters.disturbed) {
    const std::string& node = steps->berth.vm->record().node;
    const bool leaves = steps->retirement != nullptr;
    if (!voters.down.empty() &&
        members - voters.down.size() - 1 <= (members - (leaves ? 1 : 0)) / 2) {
      return {
          .refusals = {Error(
              fmt::format("etcd would lose its quorum without {}, since {} cannot be seen working",
                          node, join(voters.down, ", ")),
              "mend that first, with its host, `slipway reboot` or `slipway replace`")}};
    }
    if (in_the_end == 1 && !leaves) {
      findings.warnings.push_back(fmt::format(
          "cluster {} has one control plane, so its API is down while that restarts", name));
    }
  }
  return findings;
}

}  // namespace slipway::compose
