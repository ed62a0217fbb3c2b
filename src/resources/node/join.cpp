#include "resources/node/join.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::node {

using engine::Action;
using engine::Outcome;

namespace {

fleet::Taint read_taint(const Value& taint) {
  return {taint["key"].text(), taint["value"].text(), taint["effect"].text()};
}

/// A Node has at most one taint for each key and effect.
std::string identity(const fleet::Taint& taint) { return taint.key + ":" + taint.effect; }

}  // namespace

Join::Join(Machine& machine)
    : Resource({machine.cluster().name(), "node", machine.name()}), machine_(machine) {}

engine::Observation Join::observe() {
  node_.reset();
  return machine_.observe();
}

engine::Observation Join::survey() {
  if (!machine_.cluster().state().has_joined(machine_.name()))
    return engine::Observation::of(false);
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
  const engine::Waiting waiting{
      .what = "the node to be Ready",
      .limit = 15min,
      .hint = fmt::format("look at the console of {}, then run `slipway apply` to go on; "
                          "`slipway reboot` and `slipway replace` work on a dead node too",
                          machine_.vm().label())};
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

Join::Relabelling Join::relabelling() const {
  const auto wanted = nodeconfig::settings_for_kubernetes_api(machine_.spec().node);
  const ClusterState& state = machine_.cluster().state();
  Relabelling result;
  for (const auto& [key, value] : wanted.labels) {
    if (node_->labels.contains(key) && node_->labels[key].text() == value) continue;
    result.patch.at("metadata").at("labels").set(key, value);
    result.fields.push_back(fmt::format("label {}={}", key, value));
  }
  for (const std::string& key : state.of_node(machine_.name(), "labels").to_strings()) {
    if (wanted.labels.contains(key) || !node_->labels.contains(key)) continue;
    result.patch.at("metadata").at("labels").set(key, nullptr);
    result.fields.push_back("no label " + key);
  }

  const std::size_t label_changes = result.fields.size();
  std::vector<std::string> ours = state.of_node(machine_.name(), "taints").to_strings();
  for (const fleet::Taint& taint : wanted.taints) ours.push_back(identity(taint));
  std::vector<fleet::Taint> missing = wanted.taints;
  Value taints = Value::list();
  for (const Value& entry : node_->taints.items()) {
    const fleet::Taint taint = read_taint(entry);
    if (std::erase(missing, taint) > 0 || !is_one_of(identity(taint), ours)) {
      taints.push(entry);
    } else {
      result.fields.push_back("no taint " + taint.str());
    }
  }
  for (const fleet::Taint& taint : missing) {
    taints.push(Value::map({{"key", taint.key}, {"value", taint.value}, {"effect", taint.effect}}));
    result.fields.push_back("taint " + taint.str());
  }
  if (result.fields.size() > label_changes) {
    // The list is replaced whole, so a taint added meanwhile must make this write fail.
    result.patch.at("metadata").set("resourceVersion", node_->resource_version);
    result.patch.at("spec").set("taints", taints);
  }
  return result;
}

void Join::record_ours(bool keeps_earlier) {
  const auto wanted = nodeconfig::settings_for_kubernetes_api(machine_.spec().node);
  std::map<std::string, std::set<std::string>> ours = {{"labels", {}}, {"taints", {}}};
  for (const auto& [key, value] : wanted.labels) ours["labels"].insert(key);
  for (const fleet::Taint& taint : wanted.taints) ours["taints"].insert(identity(taint));
  ClusterState& state = machine_.cluster().state();
  for (auto& [kind, names] : ours) {
    for (const std::string& name : state.of_node(machine_.name(), kind).to_strings()) {
      if (keeps_earlier) names.insert(name);
    }
    state.note_for(machine_.name(), kind,
                   names.empty() ? Value() : Value::strings({names.begin(), names.end()}));
  }
}

}  // namespace slipway::node
