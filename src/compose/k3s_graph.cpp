#include "compose/k3s_graph.hpp"

#include <functional>
#include <set>

#include <fmt/core.h>

#include "autoscaler/upkeep/generation.hpp"
#include "base/text.hpp"
#include "fleet/scaling.hpp"
#include "resources/k3s/first_boot.hpp"
#include "resources/k3s/founding.hpp"
#include "resources/k3s/membership.hpp"
#include "resources/k3s/renewal.hpp"
#include "resources/k3s/upgrade.hpp"
#include "resources/node/roll.hpp"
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
  std::vector<const PlannedNode*> planned_nodes;
  for (const PlannedNode& planned : roster.planned_nodes) {
    if (planned.vm && planned.node != nullptr && (is_thorough || planned.needs_new_vm()))
      planned_nodes.push_back(&planned);
  }
  if (planned_nodes.empty() || roster.spec.cloud_init.image) return {};
  const templates::Source& source = images.source(roster.spec);
  engine::Diff findings;
  std::set<std::string> refused_pools;
  for (const PlannedNode* planned : planned_nodes) {
    const engine::Diff fit =
        templates::check_machine(source, planned->node->machine, planned->node->name);
    if (!fit.refusals.empty() && refused_pools.insert(planned->node->pool).second)
      findings.append(fit);
  }
  return findings;
}

class K3s final : public Distribution {
 public:
  K3s(const GraphParts& parts, const Roster& roster)
      : parts_(parts), graph_(parts.graph), roster_(roster), founder_(founder_of(roster)) {}

  node::Guest& add_guest(const PlannedNode& planned) override {
    return machines_.emplace_back(roster_.cluster, *planned.vm, roster_.spec_of(planned));
  }

  const engine::Resource* add_seed(const NodeSteps& steps) override {
    const node::Guest& guest = *steps.guest;
    return &graph_.add<vm::SeedUpload>(guest.vm(), guest.spec(), [this, &guest] {
      return k3s::make_first_boot_iso(guest.cluster(), guest.vm(), guest.spec(),
                                      parts_.workspace.secrets(), guest.name() == founder_);
    });
  }

  const engine::Resource* add_first_config(const ClusterGraph& /*cluster*/,
                                           const NodeSteps& /*steps*/) override {
    return nullptr;
  }

  const engine::Resource& add_roll(const NodeSteps& steps, bool is_asked_by_name) override {
    return graph_.add_step<node::Roll>("roll", *steps.guest, is_asked_by_name);
  }

  [[nodiscard]] std::vector<std::string> founding_order() const override {
    return control_plane_names(roster_.spec);
  }

  void add_cluster_steps(const ClusterGraph& cluster,
                         const engine::Resource& nodes_are_changed) override {
    if (!roster_.cluster.state().is_initialised()) {
      roster_.cluster.state().edit([&](Value& data) {
        data.at("k3s").set("critical", nodeconfig::k3s_critical_settings(roster_.spec));
        // A cluster that has begun may have nodes from before the timer.
        if (data["init"].is_null()) data.at("k3s").set("renews", true);
      });
    }
    const auto& vip = graph_.add<k3s::KubeVip>(roster_.cluster, roster_.spec);
    graph_.order(vip, *cluster.api_is_ready);
    add_founding(cluster, vip);
    order_new_servers(cluster);
    if (parts_.requests.any()) return;

    if (k3s::SnapshotStore::is_needed(roster_.cluster, roster_.fleet)) {
      graph_.order(*cluster.api_is_ready,
                   graph_.add<k3s::SnapshotStore>(roster_.cluster, roster_.fleet, roster_.spec,
                                                  parts_.workspace.secrets()));
    }
    std::vector<k3s::Machine*> staying;
    for (k3s::Machine& machine : machines_) {
      if (&machine.spec().node != roster_.stand_in.get()) staying.push_back(&machine);
    }
    const auto& upgrade = graph_.add<k3s::Upgrade>(roster_.cluster, roster_.spec, staying);
    graph_.order(nodes_are_changed, upgrade);
    graph_.order(upgrade, *cluster.nodes_are_done);
    if (k3s::Renewal::is_needed(roster_.cluster))
      graph_.order(*cluster.nodes_are_done,
                   graph_.add<k3s::Renewal>(roster_.cluster, roster_.spec));
  }

 private:
  k3s::Machine& machine_of(const NodeSteps& steps) {
    return *std::ranges::find(machines_, steps.guest->name(), &k3s::Machine::name);
  }

  void add_founding(const ClusterGraph& cluster, const engine::Resource& vip) {
    for (const NodeSteps& steps : cluster.nodes) {
      if (steps.guest == nullptr || steps.guest->name() != founder_) continue;
      const auto& founding = graph_.add<k3s::Founding>(machine_of(steps));
      graph_.order(*steps.roll, founding);
      graph_.order(founding, vip);
      // An earlier founder that has left the file must be gone before another may start etcd.
      for (const NodeSteps& other : cluster.nodes) {
        if (other.planned.node == nullptr && steps.seed != nullptr)
          graph_.order(*other.retirement, *steps.seed);
      }
    }
  }

  /// Servers that replace living ones are left out, since those already go one at a time.
  void order_new_servers(const ClusterGraph& cluster) {
    const engine::Resource* previous = cluster.api_is_ready;
    for (const NodeSteps& steps : cluster.nodes) {
      if (steps.seed == nullptr || !steps.guest->is_control_plane() ||
          steps.guest->name() == founder_ ||
          (steps.retirement != nullptr && !steps.planned.vm->is_gone())) {
        continue;
      }
      const auto& membership = graph_.add<k3s::Membership>(machine_of(steps));
      graph_.order(*previous, *steps.seed);
      graph_.order(*steps.roll, membership);
      graph_.order(membership, *steps.join);
      previous = &membership;
    }
  }

  GraphParts parts_;
  engine::Graph& graph_;
  const Roster& roster_;
  std::string founder_;
  std::list<k3s::Machine> machines_;
};

/// The first-boot settings that have changed for running nodes, which could do without them.
std::set<std::string> find_spare_changes(Workspace& workspace, const Roster& roster, bool keeps) {
  node::ClusterState& state = roster.cluster.state();
  std::set<std::string> names;
  const auto inputs_of = [&](const fleet::Node& node) {
    return k3s::first_boot_inputs({roster.fleet, roster.spec, node}, workspace.secrets());
  };
  for (const fleet::Node& node : roster.spec.nodes) {
    Value given = state.node(node.name).first_boot;
    if (given.is_null() || !state.has_joined(node.name)) continue;
    const Value inputs = inputs_of(node);
    for (const std::string& name : k3s::changed_inputs(given, inputs)) {
      if (!k3s::can_do_without(name)) continue;
      names.insert(name);
      given.at("kept").set(name, inputs[name]);
      if (keeps) state.note_for(node.name, &node::NodeState::first_boot, given);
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
  for (PlannedNode& planned : roster.planned_nodes) {
    // See leave_k3s_etcd(): it may answer for another cluster by now.
    if (planned.vm && roster.cluster.state().node(planned.vm->record().node).is_retiring)
      roster.cluster.set_control_plane(planned.vm->record().node, false);
    if (planned.node == nullptr) continue;
    planned.first_boot_changes =
        k3s::first_boot_changes(roster.cluster, roster.spec_of(planned), workspace.secrets());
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

std::unique_ptr<Distribution> k3s_distribution(const GraphParts& parts, const Roster& roster) {
  return std::make_unique<K3s>(parts, roster);
}

}  // namespace slipway::compose
