#include "compose/talos_graph.hpp"

#include <algorithm>

#include "compose/automatic_backup.hpp"
#include "compose/checks.hpp"
#include "nodeconfig/seed/seed.hpp"
#include "resources/node/initialisation.hpp"
#include "resources/node/kubernetes_upgrade.hpp"
#include "resources/node/new_disks.hpp"
#include "resources/node/recovery.hpp"
#include "resources/node/talos_roll.hpp"
#include "resources/vm/media.hpp"

namespace slipway::compose {
namespace {

using engine::Resource;

class Talos final : public Distribution {
 public:
  Talos(const GraphParts& parts, const Roster& roster, std::size_t position)
      : parts_(parts), graph_(parts.graph), roster_(roster), position_(position) {}

  node::Guest& add_guest(const PlannedNode& planned) override {
    return machines_.emplace_back(roster_.cluster, *planned.vm, roster_.spec_of(planned));
  }

  const Resource* add_seed(const NodeSteps& steps) override {
    if (roster_.spec.talos.delivery != fleet::Delivery::iso) return nullptr;
    node::Machine& machine = machine_of(steps);
    return &graph_.add<vm::SeedUpload>(machine.vm(), machine.spec(), [&machine] {
      const vm::Spec& spec = machine.spec();
      const vm::VmRecord& record = machine.vm().record();
      return nodeconfig::seed_iso(
          nodeconfig::make_seed(spec.cluster, spec.node, node::facts_of(record, spec.cluster),
                                record.uuid, machine.wanted_config().text()));
    });
  }

  const Resource* add_first_config(const ClusterGraph& cluster, const NodeSteps& steps) override {
    node::Machine& machine = machine_of(steps);
    const Resource& config =
        graph_.add<node::FirstConfig>(machine, parts_.requests.reboot.contains(machine.name()));
    graph_.order(*cluster.has_secrets, config);
    // A worker gets its API's certificate from a control plane, and must not time out before one
    // exists.
    if (first_config_ == nullptr) {
      first_config_ = &config;
    } else if (!roster_.cluster.state().is_initialised() && !machine.is_control_plane()) {
      graph_.order(*first_config_, config);
    }
    return &config;
  }

  const Resource& add_roll(const NodeSteps& steps, bool is_asked_by_name) override {
    return graph_.add<node::TalosRoll>(machine_of(steps), parts_.workspace.factory(),
                                       is_asked_by_name);
  }

  /// Each cluster of a run begins one further on, so that their founders do not all queue for the
  /// same host.
  [[nodiscard]] std::vector<std::string> founding_order() const override {
    std::vector<std::string> names = control_plane_names(roster_.spec);
    std::ranges::rotate(names,
                        names.begin() + static_cast<std::ptrdiff_t>(position_ % names.size()));
    return names;
  }

  void add_cluster_steps(const ClusterGraph& cluster, const Resource& nodes_are_changed) override {
    if (!roster_.cluster.state().is_initialised()) add_bootstrap(cluster);
    if (!parts_.requests.any()) add_kubernetes_upgrade(cluster, nodes_are_changed);
    for (const NodeSteps& steps : cluster.nodes) {
      if (steps.guest != nullptr && node::note_new_longhorn_disks(machine_of(steps)) &&
          !parts_.requests.any())
        add_new_disks(cluster, steps);
    }
    if (!parts_.requests.restore.empty()) add_recovery(cluster);
    add_backup_before_talos(parts_, cluster, machines());
  }

  [[nodiscard]] engine::Diff check_plan() const override {
    std::vector<vm::Spec> upgrading;
    for (const node::Machine& machine : machines_) {
      if (!machine.image_changes().empty()) upgrading.push_back(machine.spec());
    }
    return check_factory(parts_.workspace, upgrading);
  }

 private:
  node::Machine& machine_of(const NodeSteps& steps) {
    return *std::ranges::find(machines_, steps.guest->name(), &node::Machine::name);
  }

  std::vector<node::Machine*> machines() {
    std::vector<node::Machine*> all;
    all.reserve(machines_.size());
    for (node::Machine& machine : machines_) all.push_back(&machine);
    return all;
  }

  void add_bootstrap(const ClusterGraph& cluster) {
    const std::string bound = roster_.cluster.state().get({"init", "node"}).text();
    const std::string first = bound.empty() ? founding_order().front() : bound;
    const Resource& etcd = graph_.add<node::EtcdBootstrap>(roster_.cluster, first);
    graph_.order(etcd, *cluster.api_is_ready);
    for (const NodeSteps& steps : cluster.nodes) {
      if (steps.guest != nullptr && steps.guest->name() == first) graph_.order(*steps.roll, etcd);
    }
  }

  void add_kubernetes_upgrade(const ClusterGraph& cluster, const Resource& nodes_are_changed) {
    std::vector<node::Machine*> staying = machines();
    std::erase_if(staying, [&](const node::Machine* it) {
      return &it->spec().node == roster_.stand_in.get();
    });
    const Resource& backup = add_backup_before_kubernetes(parts_, roster_);
    const Resource& upgrade =
        graph_.add<node::KubernetesUpgrade>(roster_.cluster, roster_.spec, staying);
    graph_.order(nodes_are_changed, backup);
    graph_.order(backup, upgrade);
    graph_.order(upgrade, *cluster.nodes_are_done);
  }

  void add_new_disks(const ClusterGraph& cluster, const NodeSteps& own) {
    const auto& disks = graph_.add<node::NewLonghornDisks>(machine_of(own));
    graph_.order(*own.configured, disks);
    for (const NodeSteps& steps : cluster.nodes) {
      if (steps.retirement != nullptr && !steps.planned.vm->is_gone()) {
        graph_.order(disks, *steps.retirement);
      } else if (steps.retirement == nullptr && steps.guest != nullptr &&
                 steps.guest->has_joined()) {
        graph_.order(disks, *steps.roll);
      }
    }
  }

  void add_recovery(const ClusterGraph& cluster) {
    const node::Snapshot& snapshot = parts_.requests.snapshot;
    const auto& recovery =
        graph_.add_step<node::EtcdRecovery>("recover", roster_.cluster, snapshot, machines());
    for (const NodeSteps& steps : cluster.nodes) {
      graph_.order(steps.guest != nullptr ? *steps.configured : *steps.retirement, recovery);
      if (steps.guest != nullptr) graph_.order(recovery, *steps.roll);
    }
    add_backup_before_restore(parts_, cluster, recovery);
    graph_.order(recovery, *cluster.api_is_ready);
    graph_.order(*cluster.api_is_ready,
                 graph_.add<node::Reunion>(roster_.cluster, snapshot.machines));
  }

  GraphParts parts_;
  engine::Graph& graph_;
  const Roster& roster_;
  std::size_t position_;
  std::list<node::Machine> machines_;
  const Resource* first_config_ = nullptr;
};

}  // namespace

std::unique_ptr<Distribution> talos_distribution(const GraphParts& parts, const Roster& roster,
                                                 std::size_t position) {
  return std::make_unique<Talos>(parts, roster, position);
}

}  // namespace slipway::compose
