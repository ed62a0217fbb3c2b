#include "resources/node/join.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::node {

using engine::Action;
using engine::Outcome;

Join::Join(Machine& machine)
    : Resource({machine.cluster().name(), "node", machine.name()}), machine_(machine) {}

engine::Observation Join::observe() {
  node_.reset();
  return machine_.observe();
}

engine::Observation Join::survey() {
  if (!machine_.cluster().state().has_joined(machine_.name())) return {};
  try {
    const auto& nodes = machine_.cluster().surveyed_nodes();
    is_missing_ = !nodes.contains(machine_.name());
    if (!is_missing_) node_ = nodes.at(machine_.name());
  } catch (const Error&) {
    // The cluster's own warning says so, once.
  }
  return {};
}

engine::Diff Join::diff() const {
  if (machine_.vm().is_condemned()) return {};
  if (!machine_.cluster().state().has_joined(machine_.name())) {
    const fleet::Cluster& cluster = machine_.spec().cluster;
    return {.changes = {{address(), Action::create,
                         fmt::format("{}, Talos {}, Kubernetes {}",
                                     machine_.is_control_plane() ? "control plane" : "worker",
                                     cluster.talos.version.str(), cluster.kubernetes.str())}}};
  }
  engine::Diff diff;
  if (is_missing_ && machine_.is_configured()) {
    diff.warnings.push_back(
        fmt::format("the Node of {0} was deleted; `slipway reboot {0}` has it register again",
                    machine_.name()));
  }
  if (!node_) return diff;
  if (!node_->is_ready && machine_.is_configured()) {
    diff.warnings.push_back(
        fmt::format("node {} is not Ready: {}", node_->name, node_->why_not_ready));
  }
  if (const auto fields = relabelling().fields; !fields.empty()) {
    diff.changes.push_back({address(), Action::update, join(fields, ", "), {}, fields});
  }
  return diff;
}

Outcome Join::act(const engine::ReportTransfer& /*report*/) {
  engine::Waiting waiting{
      .what = "the node to be Ready",
      .limit = 15min,
      .hint = fmt::format("look at the console of {}, then run `slipway apply` to go on; "
                          "`slipway reboot` and `slipway replace` work on a dead node too",
                          machine_.vm().label())};
  if (const auto halt = machine_.vm().standstill()) return *halt;
  if (const auto why = machine_.why_not_serving()) {
    return engine::Waiting{waiting.what, *why, waiting.limit, waiting.hint};
  }
  Cluster& cluster = machine_.cluster();
  const bool is_new = !cluster.state().has_joined(machine_.name()) && !cluster.is_restoring();
  if (const auto changes = machine_.image_changes(); is_new && !changes.empty()) {
    return engine::Failed{
        Error("it does not run the image that it was given: " + join(changes, ", "),
              "run `slipway apply` again to upgrade it")};
  }
  node_ = cluster.node(machine_.name());
  if (!node_) return waiting;
  if (const Relabelling change = relabelling(); !change.fields.empty()) {
    record_ours(true);
    cluster.state().fence();
    cluster.kube().patch(kube::node_path(node_->name), change.patch);
    return engine::Waiting{.what = "its labels and taints", .limit = 2min};
  }
  record_ours(false);
  if (!cluster.state().has_joined(machine_.name())) {
    cluster.state().commit_for(machine_.name(), "joined", true);
  }
  return engine::Done{"Ready"};
}

Relabelling Join::relabelling() const {
  return Relabelling::of(machine_.cluster().state(), *node_,
                         nodeconfig::settings_for_kubernetes_api(machine_.spec().node));
}

void Join::record_ours(bool keeps_earlier) {
  record_labels_and_taints(machine_.cluster().state(), machine_.name(),
                           nodeconfig::settings_for_kubernetes_api(machine_.spec().node),
                           keeps_earlier);
}

}  // namespace slipway::node
