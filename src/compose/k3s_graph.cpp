#include "compose/k3s_graph.hpp"

#include <functional>
#include <set>

#include <fmt/core.h>

#include "autoscaler/upkeep/generation.hpp"
#include "base/text.hpp"
#include "fleet/scaling.hpp"
#include "resources/k3s/first_boot.hpp"
#include "resources/k3s/founding.hpp"
#include "resources/k3s/join.hpp"
#include "resources/k3s/renewal.hpp"
#include "resources/k3s/upgrade.hpp"
#include "resources/vm/media.hpp"

namespace slipway::compose {
namespace {

/// The server that starts etcd, or "" once that is done.
std::string founder_of(const Roster& roster) {
  if (roster.cluster.state().is_initialised()) return {};
  const std::string bound = roster.cluster.state().get({"init", "node"}).text();
  return roster.spec.find_node(bound) != nullptr ? bound : roster.spec.nodes.front().name;
}

engine::Diff check_critical_settings(const Roster& roster) {
  if (!roster.cluster.state().is_initialised()) return {};
  const Value before = roster.cluster.state().get({"k3s", "critical"});
  const Value now = nodeconfig::k3s_critical_settings(roster.spec);
  std::set<std::string> keys;
  for (const Value* settings : {&before, &now}) {
    for (const Value::Entry& entry : settings->entries()) {
      if (before[entry.key] != now[entry.key]) keys.insert(entry.key + ": " + entry.value.text());
    }
  }
  if (keys.empty()) return {};
  return {.refusals = {Error(
              fmt::format("cluster {} cannot change what k3s needs its servers to agree on ({})",
                          roster.spec.name, printable(join({keys.begin(), keys.end()}, ", "))),
              "it comes from k3s.config, or from cilium, metallb or proxmox-ccm: change it back, "
              "or make a new cluster and move the workloads")}};
}

engine::Diff check_template(Images& images, const Roster& roster, bool is_thorough) {
  std::vector<const Berth*> berths;
  for (const Berth& berth : roster.berths) {
    if (berth.vm && berth.node != nullptr && (is_thorough || berth.needs_new_vm()))
      berths.push_back(&berth);
  }
  if (berths.empty() || roster.spec.cloud_init.image) return {};
  const templates::Source& source = images.source(roster.spec);
  engine::Diff findings;
  std::set<std::string> refused_pools;
  for (const Berth* berth : berths) {
    const engine::Diff fit =
        templates::check_machine(source, berth->node->machine, berth->node->name);
    if (!fit.refusals.empty() && refused_pools.insert(berth->node->pool).second)
      findings.append(fit);
  }
  return findings;
}

void add_founding(const GraphParts& parts, const ClusterGraph& cluster,
                  const engine::Resource& vip) {
  const std::string founder = founder_of(cluster.roster);
  for (const NodeSteps& steps : cluster.nodes) {
    if (!steps.k3s || steps.k3s->name() != founder) continue;
    const auto& founding = parts.graph.add<k3s::Founding>(*steps.k3s);
    parts.graph.order(*steps.roll, founding);
    parts.graph.order(founding, vip);
    // An earlier founder that has left the file must be gone before another may start etcd.
    for (const NodeSteps& other : cluster.nodes) {
      if (other.berth.node == nullptr && steps.seed != nullptr)
        parts.graph.order(*other.retirement, *steps.seed);
    }
  }
}

/// Servers that replace living ones are left out, since those already go one at a time.
void order_new_servers(const GraphParts& parts, const ClusterGraph& cluster) {
  const engine::Resource* previous = cluster.api_is_ready;
  const std::string founder = founder_of(cluster.roster);
  for (const NodeSteps& steps : cluster.nodes) {
    if (!steps.k3s || !steps.k3s->is_server() || steps.k3s->name() == founder ||
        steps.seed == nullptr || (steps.retirement != nullptr && !steps.berth.vm->is_gone())) {
      continue;
    }
    const auto& membership = parts.graph.add<k3s::Membership>(*steps.k3s);
    parts.graph.order(*previous, *steps.seed);
    parts.graph.order(*steps.roll, membership);
    parts.graph.order(membership, *steps.join);
    previous = &membership;
  }
}

/// The first-boot settings that have changed for running nodes, which could do without them.
std::set<std::string> find_spare_changes(Workspace& workspace, const Roster& roster, bool keeps) {
  node::ClusterState& state = roster.cluster.state();
  std::set<std::string> names;
  const auto inputs_of = [&](const fleet::Node& node) {
    return k3s::first_boot_inputs({roster.fleet, roster.spec, node}, workspace.secrets());
  };
  for (const fleet::Node& node : roster.spec.nodes) {
    Value given = state.of_node(node.name, "firstBoot");
    if (given.is_null() || !state.has_joined(node.name)) continue;
    const Value inputs = inputs_of(node);
    for (const std::string& name : k3s::changed_inputs(given, inputs)) {
      if (!k3s::can_do_without(name)) continue;
      names.insert(name);
      given.at("kept").set(name, inputs[name]);
      if (keeps) state.note_for(node.name, "firstBoot", given);
    }
  }
  for (const fleet::Pool* pool : fleet::natively_scaled_pools(roster.spec)) {
    std::vector<std::string> changed = autoscaler::changed_guest_inputs(
        state, pool->name, inputs_of(fleet::make_node(roster.spec.name, *pool, 0)));
    std::erase_if(changed, std::not_fn(k3s::can_do_without));
    names.insert(changed.begin(), changed.end());
    if (keeps && !changed.empty()) autoscaler::keep_generation(state, pool->name, changed);
  }
  return names;
}

engine::Diff keep_or_offer_to(Workspace& workspace, const Roster& roster, bool keeps) {
  const std::set<std::string> names = find_spare_changes(workspace, roster, keeps);
  if (names.empty()) return {};
  const std::string settings = join({names.begin(), names.end()}, ", ");
  return {.warnings = {
              keeps ? fmt::format("the present nodes of cluster {} keep their old {}; only new "
                                  "ones, and those that you `slipway replace`, get the change",
                                  roster.spec.name, settings)
                    : fmt::format("nodes of cluster {} are replaced to change {}; `slipway apply "
                                  "--keep-nodes` leaves them and their volumes as they are, and "
                                  "gives the change to new nodes only",
                                  roster.spec.name, settings)}};
}

}  // namespace

engine::Diff note_first_boot_changes(Workspace& workspace, Roster& roster, bool keeps_nodes) {
  if (roster.spec.distribution != fleet::Distribution::k3s) return {};
  engine::Diff notes = keep_or_offer_to(workspace, roster, keeps_nodes);
  for (Berth& berth : roster.berths) {
    // See leave_k3s_etcd(): it may answer for another cluster by now.
    if (berth.vm && roster.cluster.state().of_node(berth.vm->record().node, "retiring").is_true())
      roster.cluster.set_control_plane(berth.vm->record().node, false);
    if (berth.node == nullptr) continue;
    berth.first_boot_changes =
        k3s::first_boot_changes(roster.cluster, roster.spec_of(berth), workspace.secrets());
  }
  return notes;
}

engine::Diff check_k3s(Workspace& workspace, Images& images, const std::list<Roster>& rosters,
                       bool is_thorough) {
  engine::Diff findings;
  for (const Roster& roster : rosters) {
    if (roster.spec.distribution != fleet::Distribution::k3s) continue;
    findings.append(check_critical_settings(roster));
    try {
      k3s::ssh_keys_of(workspace.secrets(), roster.spec);
      findings.append(check_template(images, roster, is_thorough));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::transient) throw;
      findings.refusals.push_back(error);
    }
  }
  return findings;
}

const engine::Resource& add_k3s_seed(const GraphParts& parts, const Roster& roster,
                                     const Berth& berth) {
  const bool is_founder = berth.node->name == founder_of(roster);
  return parts.graph.add<vm::SeedUpload>(
      *berth.vm, roster.spec_of(berth),
      [&roster, &berth, &secrets = parts.workspace.secrets(), is_founder] {
        return k3s::make_first_boot_iso(roster.cluster, *berth.vm, roster.spec_of(berth), secrets,
                                        is_founder);
      });
}

void add_k3s_cluster_steps(const GraphParts& parts, const ClusterGraph& cluster,
                           const engine::Resource& nodes_are_changed) {
  const Roster& roster = cluster.roster;
  engine::Graph& graph = parts.graph;
  if (!roster.cluster.state().is_initialised()) {
    roster.cluster.state().edit([&](Value& data) {
      data.at("k3s").set("critical", nodeconfig::k3s_critical_settings(roster.spec));
      // A cluster that has begun may have nodes from before the timer.
      if (data["init"].is_null()) data.at("k3s").set("renews", true);
    });
  }
  const auto& vip = graph.add<k3s::KubeVip>(roster.cluster, roster.spec);
  graph.order(vip, *cluster.api_is_ready);
  add_founding(parts, cluster, vip);
  order_new_servers(parts, cluster);
  if (parts.requests.any()) return;

  if (k3s::SnapshotStore::is_needed(roster.cluster, roster.fleet)) {
    graph.order(*cluster.api_is_ready,
                graph.add<k3s::SnapshotStore>(roster.cluster, roster.fleet, roster.spec,
                                              parts.workspace.secrets()));
  }
  std::vector<k3s::Machine*> machines;
  for (const NodeSteps& steps : cluster.nodes) {
    if (steps.k3s && steps.berth.node != roster.stand_in.get()) machines.push_back(steps.k3s.get());
  }
  const auto& upgrade = graph.add<k3s::Upgrade>(roster.cluster, roster.spec, machines);
  graph.order(nodes_are_changed, upgrade);
  graph.order(upgrade, *cluster.nodes_are_done);
  if (k3s::Renewal::is_needed(roster.cluster))
    graph.order(*cluster.nodes_are_done, graph.add<k3s::Renewal>(roster.cluster, roster.spec));
}

}  // namespace slipway::compose
