#include "resources/k3s/upgrade.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "fleet/versions.hpp"
#include "nodeconfig/k3s/objects.hpp"
#include "resources/node/health.hpp"

namespace slipway::k3s {

using engine::Outcome;
using engine::Waiting;

namespace {

Version as_release(const Version& version) {
  return Version::parse(fleet::k3s_release(version)).value_or(version);
}

void remove_object(kube::Client& kube, const Value& object) {
  if (const auto path = kube.path_of(object)) kube.remove(*path);
}

Waiting stalled(const std::string& what, const std::string& seen) {
  return {.what = what,
          .seen = seen,
          .limit = 20min,
          .hint = fmt::format("no later node was touched. See `kubectl -n {} describe pods`; then "
                              "run `slipway apply` to go on, or correct `kubernetes`",
                              nodeconfig::k3s_upgrade_namespace)};
}

}  // namespace

Upgrade::Upgrade(node::Cluster& cluster, const fleet::Cluster& spec, std::vector<Machine*> machines)
    : Resource({cluster.name(), "kubernetes", cluster.name()}),
      cluster_(cluster),
      spec_(spec),
      wanted_(as_release(spec.kubernetes)),
      machines_(std::move(machines)) {}

Version Upgrade::recorded(std::string_view key) const {
  const auto version = Version::parse(cluster_.state().get({key}).text());
  return version ? as_release(*version) : Version();
}

bool Upgrade::is_due() const {
  return cluster_.state().is_initialised() &&
         (recorded("kubernetes") != wanted_ || recorded("kubernetesTarget") != Version());
}

bool Upgrade::needs_snapshot() const {
  return std::max(recorded("kubernetes"), recorded("kubernetesReached")).minor < wanted_.minor;
}

engine::Diff Upgrade::diff() const {
  if (!is_due()) return {};
  const Version oldest = recorded("kubernetes");
  const Version newest = std::max(oldest, recorded("kubernetesReached"));
  const auto refusal = [&](const Version& from, const std::string& why, const std::string& hint) {
    return engine::Diff{.refusals = {Error(fmt::format("cluster {} cannot go from k3s {} to {}: {}",
                                                       spec_.name, from.str(), wanted_.str(), why),
                                           hint)}};
  };
  if (wanted_ < newest) {
    return refusal(newest, "k3s cannot be downgraded",
                   fmt::format("set `kubernetes` to {} or later", newest.str()));
  }
  if (wanted_.major != oldest.major || wanted_.minor > oldest.minor + 1) {
    return refusal(oldest, "that skips a minor version",
                   fmt::format("apply the latest v{}.{} first", oldest.major, oldest.minor + 1));
  }
  const std::string reason =
      oldest == wanted_
          ? "an earlier run began an upgrade, which is called off"
          : fmt::format("k3s {} -> {}, one node at a time{}", oldest.str(), wanted_.str(),
                        needs_snapshot() ? ", after an etcd snapshot" : "");
  return {.changes = {{address(), engine::Action::update, reason, engine::Disruption::restart}}};
}

Outcome Upgrade::act(const engine::ReportTransfer& /*report*/) {
  if (!is_due()) return engine::Done{};
  if (recorded("kubernetesTarget") != wanted_)
    cluster_.state().commit([&](Value& data) { data.set("kubernetesTarget", wanted_.str()); });
  for (; machines_done_ < machines_.size(); ++machines_done_) {
    Machine& machine = *machines_[machines_done_];
    if (!drain_) drain_.emplace(cluster_, machine.name());
    try {
      if (auto outcome = move(machine)) return *outcome;
    } catch (const Error& error) {
      // A sole server takes the API with it.
      if (error.kind() != ErrorKind::transient) throw;
      return stalled(fmt::format("{} to run {}", machine.name(), wanted_.str()), error.what());
    }
    drain_.reset();
    has_plan_ = false;
  }
  return finish();
}

std::optional<Outcome> Upgrade::move(Machine& machine) {
  node::ClusterState& state = cluster_.state();
  const std::string what = fmt::format("{} to run {}", machine.name(), wanted_.str());
  Value plan = nodeconfig::upgrade_plan(machine.name(), wanted_.str());
  if (needs_snapshot()) nodeconfig::add_snapshot_step(plan);
  const auto node = machine.find_node();
  if (!node) return stalled(what, "it has not registered");
  const bool is_under_way = state.node(machine.name()).is_upgrading;

  if (Version::parse(node->kubelet_version) >= wanted_) {
    if (machine.is_control_plane() && recorded("kubernetesReached") != wanted_)
      state.commit([&](Value& data) { data.set("kubernetesReached", wanted_.str()); });
    if (is_under_way) {
      if (const auto why = machine.why_not_serving()) return stalled(what, *why);
      state.fence();
      remove_object(cluster_.kube(), plan);
      node::note_disturbance_over(cluster_);
      state.commit_for(machine.name(), &node::NodeState::is_upgrading, false);
    }
    drain_->uncordon();
    return std::nullopt;
  }
  if (!has_plan_) {
    if (auto outcome = await_controller()) return outcome;
    if (auto waiting = node::await_sparable(cluster_, machine.vm().record(), {})) {
      // Each text has a deadline of its own, and so must each node.
      waiting->what += " before " + machine.name();
      return *waiting;
    }
    if (!is_under_way) {
      // A Plan for a node that is down would restart it on its return, whatever else is down then.
      if (const auto why = machine.why_not_serving()) return stalled(what, *why);
      if (auto outcome = drain_->step()) return outcome;
    }
    state.commit_for(machine.name(), &node::NodeState::is_upgrading, true);
    cluster_.kube().apply(plan);
    has_plan_ = true;
  }
  return stalled(what, "it runs " + printable(node->kubelet_version));
}

std::optional<Outcome> Upgrade::await_controller() {
  kube::Client& kube = cluster_.kube();
  const std::vector<Value> objects = nodeconfig::upgrade_controller_objects(spec_);
  const auto read = [&](const Value& object) {
    const auto path = kube.path_of(object);
    return path ? kube.get(*path).value_or(Value()) : Value();
  };
  const std::string what = "system-upgrade-controller";
  if (!has_controller_) {
    if (read(objects.front())["metadata"].contains("deletionTimestamp"))
      return stalled(what, "the namespace of the last upgrade is still being deleted");
    cluster_.state().fence();
    for (const Value& object : objects) kube.apply(object);
    has_controller_ = true;
  }
  if (read(objects.back())["status"]["availableReplicas"].to_int().value_or(0) == 0)
    return stalled(what, "its pod is not running");
  if (!kube.path_of(nodeconfig::upgrade_plan("any", wanted_.str())))
    return stalled(what, "it has not registered its CRD");
  return std::nullopt;
}

Outcome Upgrade::finish() {
  cluster_.state().fence();
  for (const Value& object : nodeconfig::upgrade_controller_objects(spec_)) {
    if (!object["metadata"].contains("namespace")) remove_object(cluster_.kube(), object);
  }
  cluster_.state().commit([&](Value& data) {
    data.set("kubernetes", spec_.kubernetes.str());
    data.erase("kubernetesTarget");
    data.erase("kubernetesReached");
  });
  return engine::Done{"every node runs " + wanted_.str()};
}

}  // namespace slipway::k3s
