#include "lab/engines/argocd_sync.hpp"

#include <algorithm>
#include <set>
#include <span>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::lab::engines {
namespace {

constexpr const char* argocd_manager = "argocd-controller";

std::int64_t wave_of(const Value& object) {
  const std::string& weight = annotation_of(object, "helm.sh/hook-weight");
  return parse_int(weight.empty() ? annotation_of(object, "argocd.argoproj.io/sync-wave") : weight)
      .value_or(0);
}

/// Argo CD cannot tell an install from an upgrade. nullopt for a hook of deletion.
std::optional<int> phase_of(const Value& hook) {
  const std::string& own = annotation_of(hook, "argocd.argoproj.io/hook");
  if (own == "PreSync" || is_hook(hook, "pre-install") || is_hook(hook, "pre-upgrade")) return 0;
  if (own == "Sync") return 1;
  if (own == "PostSync" || is_hook(hook, "post-install") || is_hook(hook, "post-upgrade")) return 2;
  return std::nullopt;
}

std::string label_of(const Value& object) {
  return fmt::format("{}/{}/{}", group_of(object["apiVersion"].text()), object["kind"].text(),
                     name_of(object));
}

void create_namespace(const App& app) {
  Value ns = kube::new_object("v1", "Namespace", "", app.destination_namespace());
  kube::merge_patch(
      ns.at("metadata"),
      Value::map(
          {{"labels", app.object["spec"]["syncPolicy"]["managedNamespaceMetadata"]["labels"]}}));
  app.destination().ensure(ns, argocd_manager);
}

}  // namespace

Sync::Sync(const Manifests& manifests, std::vector<Value> surplus, bool runs_hooks) {
  // What goes is taken from the highest wave down.
  std::set<std::int64_t> waves;
  for (const Value& live : surplus) waves.insert(wave_of(live));
  for (Value& live : surplus) {
    const auto rank = std::distance(waves.begin(), waves.find(wave_of(live)));
    tasks_.push_back({1, *std::next(waves.rbegin(), rank), Action::prune, std::move(live)});
  }
  for (const Value& object : manifests.objects) {
    tasks_.push_back({1, wave_of(object), Action::apply, object});
    if (is_crd(object)) crds_.push_back(object);
  }
  for (const Value& hook : manifests.hooks) {
    const auto phase = phase_of(hook);
    if (phase && runs_hooks) tasks_.push_back({*phase, wave_of(hook), Action::hook, hook});
  }
  sort_by(tasks_, [](const Task& task) { return std::pair(task.phase, task.wave); });
}

void Sync::check(const App& app) {
  for (Task& task : tasks_) {
    place(app.destination(), task.object, app.destination_namespace());
    const Ref ref = Ref::of(task.object);
    std::string problem = app.why_forbidden(task.object);
    if (!app.destination().knows(ref) && !defines_kind(crds_, ref) &&
        !app.has_option("SkipDryRunOnMissingResource=true", task.object)) {
      problem = fmt::format(
          "The Kubernetes API could not find {}/{} for requested resource {}/{}. Make sure the "
          "\"{}\" CRD is installed on the destination cluster.",
          group_of(ref.api_version), ref.kind, ref.ns, ref.name, ref.kind);
    }
    if (!problem.empty())
      throw Error("one or more synchronization tasks are not valid: " + problem);
  }
  if (app.has_option("CreateNamespace=true")) create_namespace(app);
  is_checked_ = true;
}

bool Sync::perform(const App& app, Task& task, std::map<std::string, Applied>& applied) const {
  View& cluster = app.destination();
  if (task.action == Action::prune) {
    cluster.remove(Ref::of(task.object));
    return true;
  }
  if (!cluster.knows(Ref::of(task.object)) && defines_kind(crds_, Ref::of(task.object)))
    return false;
  place(cluster, task.object, app.destination_namespace());
  const Ref ref = Ref::of(task.object);
  if (task.action == Action::hook && !cluster.find(ref).is_null()) {
    cluster.remove(ref);
    if (!cluster.find(ref).is_null()) return false;
  }
  if (!annotation_of(task.object, charts::large_annotation).empty() &&
      !app.has_option("ServerSideApply=true", task.object)) {
    throw Error(fmt::format(R"(CustomResourceDefinition.apiextensions.k8s.io "{}" is invalid: )"
                            "metadata.annotations: Too long: may not be more than 262144 bytes",
                            ref.name));
  }
  Value sent = task.object;
  const std::vector<std::string> ignored = app.ignored(sent);
  if (app.has_option("RespectIgnoreDifferences=true") && !ignored.empty()) {
    keep_live_values(sent, cluster.find(ref), ignored);
  }
  if (!is_crd(sent)) {
    sent.at("metadata").at("annotations").set(tracking_annotation, app.tracking_id(ref));
  }
  const Value live = cluster.apply(sent, argocd_manager);
  applied[identity_of(ref)] = {task.object, projection(live, task.object, ignored),
                               live["metadata"]["resourceVersion"].text()};
  return true;
}

std::optional<std::string> Sync::await(const App& app, const Task& task) {
  const Value& live = app.destination().find(Ref::of(task.object));
  if (task.action == Action::prune) {
    if (live.is_null()) return std::nullopt;
    return "waiting for deletion of " + label_of(task.object);
  }
  const Health health = app.health_of(live);
  if (health.status == "Degraded")
    throw Error("one or more synchronization tasks completed unsuccessfully");
  if (health.status.empty() || health.status == "Healthy") return std::nullopt;
  return (task.action == Action::hook ? "waiting for completion of hook "
                                      : "waiting for healthy state of ") +
         label_of(task.object);
}

std::optional<std::string> Sync::advance(const App& app, std::map<std::string, Applied>& applied) {
  if (!is_checked_) check(app);
  while (next_ < tasks_.size()) {
    std::size_t end = next_;
    while (end < tasks_.size() && tasks_[end].phase == tasks_[next_].phase &&
           tasks_[end].wave == tasks_[next_].wave) {
      ++end;
    }
    const std::span wave = std::span(tasks_).subspan(next_, end - next_);
    std::optional<std::string> waiting;
    std::vector<std::string> failures;
    for (Task& task : wave) {
      try {
        task.is_done = task.is_done || perform(app, task, applied);
        if (!task.is_done) waiting = "waiting to apply " + label_of(task.object);
      } catch (const Error& error) {
        if (!is_one_of(error.what(), failures)) failures.emplace_back(error.what());
      }
    }
    if (!failures.empty()) {
      throw Error("one or more objects failed to apply, reason: " + join(failures, ","));
    }
    if (waiting) return waiting;
    const bool is_awaited =
        end < tasks_.size() || std::ranges::count(wave, Action::hook, &Task::action) > 0;
    for (const Task& task : is_awaited ? wave : wave.first(0)) {
      if (auto what = await(app, task); what && !waiting) waiting = std::move(what);
    }
    if (waiting) return waiting;
    next_ = end;
  }
  return std::nullopt;
}

}  // namespace slipway::lab::engines
