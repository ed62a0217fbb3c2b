#include "resources/k3s/join.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "fleet/component_resolve.hpp"
#include "fleet/staying.hpp"
#include "fleet/versions.hpp"
#include "resources/k3s/first_boot.hpp"

namespace slipway::k3s {
namespace {

/// Components are delivered only after nodes have changed, and Longhorn must know a new node's
/// disks before an old node is emptied.
Value annotations_for(const vm::Spec& spec) {
  // A stand-in is not among the cluster's nodes.
  fleet::Cluster cluster = spec.cluster;
  cluster.nodes = {spec.node};
  Value all;
  for (const fleet::Component& component : fleet::running_components(cluster)) {
    const Value by_node = fleet::node_annotations(spec.fleet, cluster, component);
    for (const Value::Entry& entry : by_node[spec.node.name].entries())
      all.set(entry.key, entry.value);
  }
  return all;
}

}  // namespace

Membership::Membership(Machine& machine)
    : Resource({machine.cluster().name(), "etcd", machine.name()}), machine_(machine) {}

engine::Outcome Membership::act(const engine::ReportTransfer& /*report*/) {
  if (const auto why = machine_.why_not_voting()) return machine_.await("it to join etcd", *why);
  return engine::Done{"a voter"};
}

Join::Join(Machine& machine)
    : Resource({machine.cluster().name(), "node", machine.name()}),
      machine_(machine),
      wanted_{machine.spec().node.labels,
              nodeconfig::k3s_taints(machine.spec().cluster, machine.spec().node)} {}

engine::Observation Join::observe() {
  node_.reset();
  return machine_.observe();
}

engine::Observation Join::survey() {
  if (!machine_.cluster().state().has_joined(machine_.name())) return {};
  try {
    const auto& nodes = machine_.cluster().surveyed_nodes();
    if (nodes.contains(machine_.name())) node_ = nodes.at(machine_.name());
    if (node_ && machine_.vm().is_stopped()) stale_boot_id_ = node_->boot_id;
  } catch (const Error&) {
    // The cluster's own warning says so, once.
  }
  return {};
}

engine::Diff Join::diff() const {
  if (machine_.vm().is_condemned()) return {};
  const node::Cluster& cluster = machine_.cluster();
  const vm::Spec& spec = machine_.spec();
  if (!cluster.state().has_joined(machine_.name())) {
    return {
        .changes = {{address(), engine::Action::create,
                     fmt::format("{}, k3s {}", machine_.is_server() ? "control plane" : "worker",
                                 release_for_new_node(cluster, spec.cluster, spec.node.role))}}};
  }
  engine::Diff diff;
  if (!node_) return diff;
  if (!node_->is_ready && machine_.vm().is_running()) {
    diff.warnings.push_back(
        fmt::format("node {} is not Ready: {}", node_->name, node_->why_not_ready));
  }
  const std::string release = fleet::k3s_release(spec.cluster.kubernetes);
  if (Version::parse(node_->kubelet_version) > Version::parse(release)) {
    diff.warnings.push_back(fmt::format("node {} runs {}, which is newer than the file's {}",
                                        node_->name, printable(node_->kubelet_version), release));
  }
  const auto fields = node::Relabelling::of(cluster.state(), *node_, wanted_).fields;
  if (!fields.empty())
    diff.changes.push_back({address(), engine::Action::update, join(fields, ", "), {}, fields});
  return diff;
}

engine::Outcome Join::act(const engine::ReportTransfer& /*report*/) {
  const auto why = machine_.why_not_serving(stale_boot_id_);
  if (!why) node_ = machine_.find_node();
  if (!node_) return machine_.await("the node to be Ready", why.value_or("it has not registered"));
  node::ClusterState& state = machine_.cluster().state();
  const auto change = node::Relabelling::of(state, *node_, wanted_);
  node::record_labels_and_taints(state, machine_.name(), wanted_, !change.fields.empty());
  if (!change.fields.empty()) {
    state.fence();
    machine_.cluster().kube().patch(kube::node_path(machine_.name()), change.patch);
    return engine::Waiting{.what = "its labels and taints", .limit = 2min};
  }
  if (!state.has_joined(machine_.name())) {
    if (const Value wanted = annotations_for(machine_.spec()); !wanted.empty()) {
      state.fence();
      machine_.cluster().kube().patch(
          kube::node_path(machine_.name()),
          Value::map({{"metadata", Value::map({{"annotations", wanted}})}}));
    }
    state.note_for(machine_.name(), "configured", true);
    state.commit_for(machine_.name(), "joined", true);
  }
  return engine::Done{"Ready"};
}

}  // namespace slipway::k3s
