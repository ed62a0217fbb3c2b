#include "compose/losses.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "compose/cluster_api.hpp"
#include "fleet/cluster_api.hpp"
#include "gitops/capi/objects.hpp"
#include "resources/capi/machines.hpp"
#include "resources/vm/hardware_diff.hpp"

namespace slipway::compose {
namespace {

/// A change that is named after its cluster is about every group.
std::vector<std::string> nodes_of_group(const capi::Manager& manager, const std::string& group) {
  std::vector<std::string> nodes;
  for (const Value& machine : manager.list("Machine")) {
    const Value& labels = machine["metadata"]["labels"];
    const Value& node = machine["status"]["nodeRef"]["name"];
    if (!node.is_null() &&
        is_one_of(group, {manager.cluster(), labels["cluster.x-k8s.io/deployment-name"].text(),
                          labels["cluster.x-k8s.io/control-plane-name"].text()})) {
      nodes.push_back(node.text());
    }
  }
  return nodes;
}

}  // namespace

void charge_disks(const ClusterGraph& cluster, engine::Diff& plan) {
  node::Cluster& live = cluster.roster.cluster;
  for (engine::Change& change : plan.changes) {
    if (change.action != engine::Action::update ||
        change.disruption != engine::Disruption::data_loss) {
      continue;
    }
    for (const PlannedNode& planned : cluster.roster.planned_nodes) {
      if (planned.node == nullptr ||
          change.address != engine::Address{live.name(), "vm", planned.node->name}) {
        continue;
      }
      const vm::VmRecord& record = planned.vm->record();
      const vm::HardwareDiff hardware =
          vm::diff_hardware(cluster.roster.spec_of(planned), record, planned.vm->config());
      stake::Files files{.nodes = {live.state().hostname_of(record.node)},
                         .folders = {},
                         .are_replicas_moved = true};
      for (const auto& [name, disk] : record.disks) {
        if (is_one_of(disk.key(), hardware.with_data_loss.deletions))
          files.folders.push_back(node::mount_path(name));
      }
      stake::charge(change, live.surveyed_stake().of_files(files));
    }
  }
}

engine::Diff machine_changes_beyond(Workspace& workspace, const std::vector<std::string>& chosen,
                                    bool may_push) {
  engine::Diff found;
  for (const fleet::Cluster& spec : workspace.fleet().clusters) {
    const Value record = workspace.cluster(spec.name).state().get({capi::state_key});
    const bool is_reached =
        record.contains("engine") ? may_push : is_one_of(record["manager"].text(), chosen);
    if (is_one_of(spec.name, chosen) || !fleet::uses_cluster_api(spec) || !is_reached) continue;
    const capi::Manager manager = manager_from_state(workspace, spec.name);
    capi::Handover handover(manager, workspace.inventory(),
                            capi::machine_objects(workspace.fleet(), spec),
                            workspace.outside().clock);
    try {
      handover.survey();
    } catch (const Error& error) {
      found.warnings.push_back(
          fmt::format("the machines of {} are unknown: {}", spec.name, error.what()));
      continue;
    }
    for (engine::Change& change : handover.diff().changes) {
      if (change.disruption > engine::Disruption::none) found.changes.push_back(std::move(change));
    }
  }
  return found;
}

void charge_machines(Workspace& workspace, engine::Diff& plan) {
  for (engine::Change& change : plan.changes) {
    const auto& [cluster, kind, group] = change.address;
    if (kind != "machines" || change.disruption == engine::Disruption::none) continue;
    try {
      const stake::Files files{nodes_of_group(manager_from_state(workspace, cluster), group)};
      stake::charge(change, workspace.cluster(cluster).surveyed_stake().of_files(files));
    } catch (const Error& error) {
      stake::charge(change, stake::unknown(error));
    }
  }
}

void charge_clusters(Workspace& workspace, engine::Diff& plan) {
  for (engine::Change& change : plan.changes) {
    if (change.address.kind != "secrets") continue;
    stake::Survey& survey = workspace.cluster(change.address.cluster).surveyed_stake();
    const stake::Losses claims = survey.of_cluster();
    if (!survey.failure()) stake::charge(change, claims);
  }
}

}  // namespace slipway::compose
