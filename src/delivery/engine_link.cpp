#include "delivery/engine_link.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/random.hpp"
#include "base/text.hpp"
#include "delivery/objects.hpp"

namespace slipway::delivery {
namespace {

bool is_same_source(const Value& one, const Value& other) {
  return one["helm"]["values"].text() == other["helm"]["values"].text() &&
         std::ranges::all_of(std::vector{"repoURL", "chart", "path", "targetRevision"},
                             [&](const char* key) { return one[key].text() == other[key].text(); });
}

/// Flux writes "main@sha1:<commit>".
std::string commit_in(const Value& revision) {
  return revision.text().substr(revision.text().rfind(':') + 1);
}

/// Helm had applied everything by the time it gave up waiting for it.
bool only_timed_out(const Value& condition) {
  const std::string& message = condition["message"].text();
  return contains(message, "deadline exceeded") || contains(message, "timeout waiting") ||
         contains(message, "timed out");
}

std::string argocd_complaint(const Value& application) {
  const Value& status = application["status"];
  for (const Value& condition : status["conditions"].items()) {
    if (condition["type"].text().ends_with("Error")) return quoted(condition["message"]);
  }
  const Value& operation = status["operationState"];
  return operation["phase"].text() == "Succeeded" ? "" : quoted(operation["message"]);
}

std::string flux_complaint(const Value& object) {
  const Value& ready = condition_of(object, "Ready");
  return holds(ready) ? "" : quoted(ready["message"]);
}

std::string argocd_failure(const Value& application) {
  const Value& status = application["status"];
  const Value& operation = status["operationState"];
  const bool is_retrying = operation["phase"] == "Running" && operation.contains("retryCount") &&
                           !operation["message"].text().starts_with("waiting for");
  const bool has_given_up = is_one_of(operation["phase"].text(), {"Failed", "Error"}) &&
                            status["sync"]["status"] != "Synced";
  const bool has_error = std::ranges::any_of(status["conditions"].items(), [](const Value& it) {
    return it["type"].text().ends_with("Error");
  });
  // A root also starts again when a unit is unhealthy, and then has no reason to give.
  const std::string& message = operation["message"].text();
  const bool only_waits =
      application["metadata"]["labels"].contains("slipway.dev/root") &&
      !contains(message, "reason") &&
      (message.starts_with("one or more synchronization tasks completed unsuccessfully") ||
       message.starts_with("Retrying operation"));
  return ((is_retrying || has_given_up) && !only_waits) || has_error ? argocd_complaint(application)
                                                                     : "";
}

/// A wait for health or for another unit is none.
std::string flux_failure(const Value& object) {
  const Value& ready = condition_of(object, "Ready");
  const bool only_waits =
      is_one_of(ready["reason"].text(), {"DependencyNotReady", "HealthCheckFailed",
                                         "HealthCheckCanceled", "SourceNotReady"}) ||
      (object["kind"] == "HelmRelease" && only_timed_out(ready));
  return ready["status"] == "False" && is_current(object, ready) && !only_waits
             ? quoted(ready["message"])
             : "";
}

bool is_paused(const Value& object) {
  return object["spec"]["suspend"].is_true() ||
         object["metadata"]["annotations"]["argocd.argoproj.io/skip-reconcile"].is_true();
}

}  // namespace

EngineLink::EngineLink(const fleet::Fleet& fleet, const gitops::Platform& platform,
                       const gitops::Handover& handover, Target& host,
                       std::function<bool(const std::string&)> holds_tree)
    : handover_(handover),
      cluster_(platform.cluster),
      host_(host),
      holds_tree_(std::move(holds_tree)),
      units_(gitops::synced_units(fleet, platform, handover)) {
  units_[root_name()].declaration = handover.objects;
}

std::vector<std::string> EngineLink::names() const {
  return mapped(units_, [](const auto& unit) { return unit.first; });
}

EngineLink::Report EngineLink::report(const std::string& name) {
  const gitops::Synced& synced = units_.at(name);
  const Value own = live_of(synced.declaration, is_flux() ? "Kustomization" : "Application");
  const Value& status = own["status"];
  Report found{.exists = !own.is_null(), .is_paused = is_paused(own)};
  if (!found.exists || found.is_paused) return found;
  std::vector<Value> objects;
  if (is_flux()) {
    found.commit = commit_in(status["lastAttemptedRevision"]);
    // The nearest to the cause comes first.
    objects.push_back(live_of(synced.declaration, "GitRepository"));
    for (const char* kind : {"HelmRepository", "OCIRepository", "HelmRelease"})
      objects.push_back(live_of(synced.content, kind));
  } else if (status["sync"]["status"] == "Synced") {
    found.commit = status["sync"]["revision"].text();
  } else if (!status["operationState"]["message"].text().empty()) {
    found.commit = status["operationState"]["syncResult"]["revision"].text();
  }
  objects.push_back(own);
  for (const Value& live : objects) {
    const std::string text = is_flux() ? flux_failure(live) : argocd_failure(live);
    if (text.empty() || is_paused(live)) continue;
    found.failure = fmt::format("{} says: {}", title_of(live), text);
    break;
  }
  return found;
}

std::string EngineLink::title() const {
  const std::string engine = is_flux() ? "Flux" : "Argo CD";
  return handover_.host == cluster_ ? engine : engine + " on " + handover_.host;
}

const gitops::Synced* EngineLink::find(const std::string& unit) const {
  return units_.contains(unit) ? &units_.at(unit) : nullptr;
}

Value EngineLink::live_of(const std::vector<Value>& objects, std::string_view kind) {
  for (const Value& object : objects) {
    if (object["kind"].text() == kind) return look_up(host_.kube(), object).value_or(Value());
  }
  return {};
}

std::optional<std::string> EngineLink::why_not_applied(const gitops::Unit& unit) {
  const gitops::Synced& synced = units_.at(unit.name);
  const Value& wanted = synced.declaration.back();
  const auto live = look_up(host_.kube(), wanted);
  if (!live) return fmt::format("{} has no {} yet", title(), title_of(wanted));
  if (is_flux() ? has_flux_applied(unit, synced, *live) : has_argocd_applied(unit, wanted, *live)) {
    return std::nullopt;
  }
  return title() + " has not applied it as git now has it";
}

bool EngineLink::has_argocd_applied(const gitops::Unit& unit, const Value& wanted,
                                    const Value& live) {
  const auto is_wanted = [&](const Value& source, const Value& revision) {
    return is_same_source(source, wanted["spec"]["source"]) &&
           (unit.chart || unit.git || holds_tree_(revision.text()));
  };
  const Value& sync = live["status"]["sync"];
  // One that drifts for ever is never Synced, so its last operation counts too.
  const Value& operation = live["status"]["operationState"];
  return (sync["status"].text() == "Synced" &&
          is_wanted(sync["comparedTo"]["source"], sync["revision"])) ||
         (operation["phase"].text() == "Succeeded" &&
          is_wanted(operation["syncResult"]["source"], operation["syncResult"]["revision"]));
}

bool EngineLink::has_flux_applied(const gitops::Unit& unit, const gitops::Synced& synced,
                                  const Value& live) {
  std::function<bool(const Value&)> is_wanted = [&](const Value& revision) {
    return holds_tree_(commit_in(revision));
  };
  if (unit.git) {
    const Value source = live_of(synced.declaration, "GitRepository");
    if (!includes(source["spec"]["ref"], synced.declaration.front()["spec"]["ref"]) ||
        live["spec"]["path"] != synced.declaration.back()["spec"]["path"] ||
        !is_current(source, source["status"]) || !is_current(live, condition_of(live, "Ready"))) {
      return false;
    }
    is_wanted = [latest = source["status"]["artifact"]["revision"]](const Value& revision) {
      return !latest.is_null() && revision == latest;
    };
  }
  if (is_wanted(live["status"]["lastAppliedRevision"])) return true;

  // A revision counts as applied only once it is healthy, and that verdict may be stale.
  const Value& attempted = live["status"]["lastAttemptedRevision"];
  const bool has_checked_health =
      condition_of(live, "Ready")["reason"].text() == "HealthCheckFailed" ||
      contains(condition_of(live, "Healthy")["message"].text(), attempted.text());
  if (!is_wanted(attempted) || !has_checked_health) return false;
  if (!unit.chart) return true;
  const Value release = live_of(synced.content, "HelmRelease");
  return std::ranges::any_of(std::vector{"Ready", "Released"}, [&](const char* type) {
    const Value& verdict = condition_of(release, type);
    return is_current(release, verdict) && (holds(verdict) || only_timed_out(verdict));
  });
}

std::string EngineLink::complaint(const gitops::Unit& unit) {
  const gitops::Synced& synced = units_.at(unit.name);
  const auto with_root = [&](const char* kind) {
    return std::vector{std::pair(&synced.declaration, kind), std::pair(&handover_.objects, kind)};
  };
  // The nearest to the cause comes first.
  auto places = with_root(is_flux() ? "GitRepository" : "Application");
  if (is_flux()) {
    for (const char* kind : {"HelmRepository", "OCIRepository", "HelmRelease"}) {
      places.emplace_back(&synced.content, kind);
    }
    for (const auto& place : with_root("Kustomization")) places.push_back(place);
  }
  for (const auto& [objects, kind] : places) {
    const Value live = live_of(*objects, kind);
    const std::string text = is_flux() ? flux_complaint(live) : argocd_complaint(live);
    // A root that waits for its children tells nothing about one that it has already made.
    if (text.empty() || (objects == &handover_.objects && text.starts_with("waiting for")))
      continue;
    return fmt::format("{} says: {}", title_of(live), text);
  }
  return "";
}

void EngineLink::hurry_root() {
  if (has_hurried_root_.exchange(true)) return;
  // A new artifact wakes every Kustomization that reads it.
  const Value live = live_of(handover_.objects, is_flux() ? "GitRepository" : "Application");
  if (!live.is_null()) ask_to_reconcile(live);
}

bool EngineLink::hurry(const std::string& unit) {
  const Value& wanted = units_.at(unit).declaration.back();
  if (!look_up_metadata(host_.kube(), wanted)) return false;
  ask_to_reconcile(wanted);
  return true;
}

bool EngineLink::reset_if_stalled(const gitops::Unit& unit) {
  if (!is_flux() || !unit.chart) return false;
  const Value release = live_of(units_.at(unit.name).content, "HelmRelease");
  if (!holds(condition_of(release, "Stalled")) || release["spec"]["suspend"].is_true())
    return false;
  ask_to_reconcile(release, {"resetAt", "forceAt"});
  return true;
}

void EngineLink::ask_to_reconcile(const Value& object, const std::vector<std::string>& further) {
  Value changes;
  Value& annotations = changes.at("metadata").at("annotations");
  if (is_flux()) {
    // The others count only with the very token of requestedAt.
    const std::string token = "slipway-" + random_text(12);
    annotations.set("reconcile.fluxcd.io/requestedAt", token);
    for (const std::string& key : further) annotations.set("reconcile.fluxcd.io/" + key, token);
  } else {
    annotations.set("argocd.argoproj.io/refresh", "normal");
  }
  patch(host_.kube(), object, changes);
}

}  // namespace slipway::delivery
