#include <algorithm>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "lab/engines/argocd_compare.hpp"
#include "lab/engines/argocd_sync.hpp"
#include "lab/engines/engines.hpp"

namespace slipway::lab::engines {
namespace {

constexpr std::string_view refresh_annotation = "argocd.argoproj.io/refresh";
constexpr const char* pre_delete_finalizer = "pre-delete-finalizer.argocd.argoproj.io";
constexpr Duration argocd_poll = 3min;

struct Operation {
  /// As the Application's top-level `operation`.
  Value request;
  Manifests manifests;
  bool runs_hooks = true;
  int retries = 0;
  Duration retry_at{};
  std::optional<Sync> attempt = {};
};

/// What the real controller keeps in Redis or in memory.
struct Memory {
  Manifests manifests;
  /// Why the source could not be read.
  std::string failure;
  std::map<std::string, Applied> applied;
  std::optional<Operation> operation;
  Duration may_heal_at{};
};

Duration backoff(const Value& retry, int retries) {
  const Duration longest = inside::go_duration(retry["backoff"]["maxDuration"], 3min);
  Duration pause = inside::go_duration(retry["backoff"]["duration"], 5s);
  for (int count = 1; count < retries && pause < longest; ++count) {
    pause *= std::clamp<std::int64_t>(retry["backoff"]["factor"].to_int().value_or(2), 1, 100);
  }
  return std::min(pause, longest);
}

/// Argo CD's conditions have no status. An empty message clears them.
void set_app_condition(Value& status, const char* type, const std::string& message, Time now) {
  if (message.empty()) {
    status.erase("conditions");
  } else if (status["conditions"][0]["message"].text() != message) {
    const Value condition = Value::map(
        {{"type", type}, {"message", message}, {"lastTransitionTime", format_time(now)}});
    status.set("conditions", Value::list({condition}));
  }
}

void set_app_health(Value& status, const std::string& health, Time now) {
  if (status["health"]["status"].text() == health) return;
  status.set("health", Value::map({{"status", health}, {"lastTransitionTime", format_time(now)}}));
}

void begin(const App& app, Memory& memory, Value& status, const Value& request, bool runs_hooks) {
  memory.operation = {request, memory.manifests, runs_hooks};
  const Value result = Value::map(
      {{"revision", memory.manifests.revision}, {"source", app.object["spec"]["source"]}});
  status.set("operationState", Value::map({{"operation", request},
                                           {"phase", "Running"},
                                           {"startedAt", format_time(app.pass.now())},
                                           {"syncResult", result}}));
}

/// Starts an automated sync if one is called for. Returns why it will not, when that is an error.
std::string sync_by_itself(const App& app, Memory& memory, const Comparison& seen, Value& status) {
  const Value& policy = app.object["spec"]["syncPolicy"];
  const Value& automated = policy["automated"];
  const std::string& revision = memory.manifests.revision;
  const bool prunes = automated["prune"].is_true();
  if (!automated.is_map() || seen.is_synced || (!prunes && !seen.needs_apply)) return {};
  const Value& last = status["operationState"];
  const bool was_attempted = last["syncResult"]["revision"].text() == revision &&
                             last["syncResult"]["source"] == app.object["spec"]["source"] &&
                             last["phase"] != "Running";
  if (was_attempted && last["phase"] != "Succeeded") {
    return fmt::format("Failed last sync attempt to [{}]: {}", revision, last["message"].text());
  }
  if (was_attempted &&
      (!automated["selfHeal"].is_true() || app.pass.elapsed() < memory.may_heal_at)) {
    return {};
  }
  if (prunes && memory.manifests.objects.empty() && !automated["allowEmpty"].is_true()) {
    return fmt::format("Skipping sync attempt to [{}]: auto-sync will wipe out all resources",
                       revision);
  }
  memory.may_heal_at = app.pass.elapsed() + app.pass.paced(30s);
  const Value request = Value::map(
      {{"initiatedBy", Value::map({{"automated", true}})},
       {"sync", Value::map({{"revision", revision}, {"prune", prunes}})},
       {"retry", policy.contains("retry") ? policy["retry"] : Value::map({{"limit", 5}})}});
  begin(app, memory, status, request, !was_attempted);
  return {};
}

void start_attempt(const App& app, Memory& memory, const Comparison& seen, Value& state) {
  Operation& operation = *memory.operation;
  // A retry may take a newer commit, but keeps the source that it began with, values and all.
  if (operation.retries > 0 && operation.request["retry"]["refresh"].is_true() &&
      state["syncResult"]["source"] == app.object["spec"]["source"]) {
    operation.manifests = memory.manifests;
    state.at("syncResult").set("revision", memory.manifests.revision);
  }
  std::vector<Value> surplus = seen.surplus;
  std::erase_if(surplus, [&](const Value& live) {
    return !operation.request["sync"]["prune"].is_true() || app.has_option("Prune=false", live) ||
           app.has_option("Prune=confirm", live);
  });
  operation.attempt.emplace(operation.manifests, std::move(surplus), operation.runs_hooks);
}

void operate(const App& app, Memory& memory, const Comparison& seen, Value& state) {
  Operation& operation = *memory.operation;
  const auto finish = [&](const char* phase, const std::string& message) {
    state.set("phase", phase)
        .set("message", message)
        .set("finishedAt", format_time(app.pass.now()));
    memory.operation.reset();
  };
  if (state["phase"] == "Terminating") return finish("Failed", "Operation terminated");
  if (app.pass.elapsed() < operation.retry_at) return;
  if (!operation.attempt) start_attempt(app, memory, seen, state);
  try {
    const auto waiting = operation.attempt->advance(app, memory.applied);
    if (!waiting) return finish("Succeeded", "successfully synced (all tasks run)");
    state.set("message", *waiting);
  } catch (const Error& error) {
    const std::int64_t limit = operation.request["retry"]["limit"].to_int().value_or(0);
    if (limit >= 0 && operation.retries >= limit) {
      return finish("Failed",
                    fmt::format("{} (retried {} times).", error.what(), operation.retries));
    }
    operation.attempt.reset();
    operation.retry_at = app.pass.elapsed() +
                         app.pass.paced(backoff(operation.request["retry"], ++operation.retries));
    state.set("retryCount", operation.retries)
        .set("message", fmt::format("{}. Retrying attempt #{}.", error.what(), operation.retries));
  }
}

/// Runs the hooks of deletion, then deletes what the Application tracks if a finalizer says so.
void finalize(const App& app, const Memory& memory) {
  View& cluster = app.destination();
  const std::vector<std::string> finalizers = app.object["metadata"]["finalizers"].to_strings();
  if (is_one_of(pre_delete_finalizer, finalizers)) {
    for (Value hook : memory.manifests.hooks) {
      if (!is_hook(hook, "pre-delete")) continue;
      place(cluster, hook, app.destination_namespace());
      cluster.ensure(hook, "argocd-controller");
      if (argocd_health(cluster.find(Ref::of(hook))).status == "Progressing") return;
    }
    return app.home.set_finalizer(app.object, pre_delete_finalizer, false);
  }
  for (const std::string& finalizer : finalizers) {
    if (!finalizer.starts_with("resources-finalizer.argocd.argoproj.io")) continue;
    bool is_clear = true;
    for (const Value* live : tracked_objects(app)) {
      if (app.has_option("Delete=false", *live) ||
          annotation_of(*live, "helm.sh/resource-policy") == "keep" ||
          (*live)["metadata"]["uid"] == app.object["metadata"]["uid"]) {
        continue;
      }
      is_clear = false;
      if (kube::is_terminating(*live)) continue;
      // In the foreground an object stays until the garbage collector has taken all that it owns.
      if (!finalizer.ends_with("/background"))
        cluster.api().remove(Ref::of(*live), {}, "Foreground");
      else
        cluster.remove(Ref::of(*live));
    }
    if (is_clear) return app.home.set_finalizer(app.object, finalizer, false);
  }
}

class ArgoCd final : public inside::Program {
 public:
  void run(const Pass& pass) override {
    const Value* pod = pass.running("argocd-application-controller");
    if (pod == nullptr) return;
    View& home = pass.as(*pod);
    for (const Value& application : home.all("argoproj.io/v1alpha1", "Application")) {
      if (application["metadata"]["annotations"]["argocd.argoproj.io/skip-reconcile"].is_true())
        continue;
      if (namespace_of(application) == namespace_of(*pod)) reconcile(pass, home, application);
    }
  }

 private:
  void reconcile(const Pass& pass, View& home, const Value& application) {
    Value status = application["status"];
    const char* failure = "InvalidSpecError";
    try {
      const App app(pass, home, application);
      Memory& memory = memories_[application["metadata"]["uid"].text()];
      failure = "DeletionError";
      if (kube::is_terminating(application)) return finalize(app, memory);
      failure = "ComparisonError";
      refresh(app, memory, status);
      converge(app, memory, status);
    } catch (const Error& error) {
      set_app_condition(status, failure, error.what(), pass.now());
      status.at("sync").set("status", "Unknown");
      if (!status.contains("resources")) set_app_health(status, "Unknown", pass.now());
    }
    if (home.find(Ref::of(application)).is_null()) return;
    home.set_status(application, status);
    Value handled;
    if (!annotation_of(application, refresh_annotation).empty()) {
      handled.at("metadata").at("annotations").set(refresh_annotation, {});
    }
    if (application.contains("operation") && status["operationState"]["phase"] != "Running") {
      handled.set("operation", {});
    }
    if (!handled.is_null()) home.patch(Ref::of(application), handled);
  }

  void refresh(const App& app, Memory& memory, Value& status) {
    const Value& spec = app.object["spec"];
    const Value compared =
        Value::map({{"source", spec["source"]}, {"destination", spec["destination"]}});
    if (timers_.is_due(app.pass, app.object, "", argocd_poll) ||
        status["sync"]["comparedTo"] != compared ||
        !annotation_of(app.object, refresh_annotation).empty()) {
      status.set("reconciledAt", format_time(app.pass.now()));
      status.at("sync").set("comparedTo", compared);
      memory.failure.clear();
      try {
        memory.manifests = app.read_source();
      } catch (const Error& error) {
        memory.failure = error.what();
      }
    }
    if (!memory.failure.empty()) {
      throw Error("Failed to load target state: failed to generate manifest for source 1 of 1: " +
                  memory.failure);
    }
    if (std::ranges::any_of(memory.manifests.hooks,
                            [](const Value& hook) { return is_hook(hook, "pre-delete"); })) {
      app.home.set_finalizer(app.object, pre_delete_finalizer, true);
    }
  }

  static void converge(const App& app, Memory& memory, Value& status) {
    Comparison seen = compare(app, memory.manifests, memory.applied);
    std::string refusal;
    if (!memory.operation && app.object.contains("operation")) {
      begin(app, memory, status, app.object["operation"], true);
    } else if (!memory.operation) {
      refusal = sync_by_itself(app, memory, seen, status);
    }
    if (memory.operation) {
      operate(app, memory, seen, status.at("operationState"));
      seen = compare(app, memory.manifests, memory.applied);
    }
    set_app_condition(status, "SyncError", refusal, app.pass.now());
    set_app_health(status, seen.health, app.pass.now());
    status.set("resources", std::move(seen.resources));
    status.at("sync")
        .set("status", seen.is_synced ? "Synced" : "OutOfSync")
        .set("revision", memory.manifests.revision);
  }

  inside::Timers timers_;
  /// By the Application's UID.
  std::map<std::string, Memory> memories_;
};

}  // namespace

std::unique_ptr<inside::Program> argocd() { return std::make_unique<ArgoCd>(); }

}  // namespace slipway::lab::engines
