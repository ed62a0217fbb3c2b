#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "lab/engines/engines.hpp"
#include "lab/engines/helm_action.hpp"

namespace slipway::lab::engines {
namespace {

charts::Chart chart_for(const Pass& pass, const Value& release, const Value& source) {
  const Value& wanted = release["spec"]["chart"]["spec"];
  const std::string& url = source["spec"]["url"].text();
  const std::string& revision = source["status"]["artifact"]["revision"].text();
  try {
    if (!kube::is_ready(source)) {
      throw Error(source.is_null() ? "not found"
                                   : kube::condition_of(source, "Ready")["message"].text());
    }
    if (source["kind"] == "OCIRepository") {
      return {url.substr(url.rfind('/') + 1),
              replace_all(revision.substr(0, revision.find('@')), "_", "+")};
    }
    return pass.outside.charts.find(url, wanted["chart"].text(), wanted["version"].text());
  } catch (const Error& error) {
    throw FluxFailure("SourceNotReady", fmt::format("Source is not ready: {}", error.what()));
  }
}

/// `resetAt` and `forceAt` count once, and only with the same token as `requestedAt`.
bool take_request(const Value& release, Value& status, const std::string& kind) {
  const std::string& token = annotation_of(release, "reconcile.fluxcd.io/" + to_lower(kind) + "At");
  const std::string field = "lastHandled" + kind + "At";
  if (token.empty() || status[field].text() == token) return false;
  status.set(field, token);
  return token == annotation_of(release, "reconcile.fluxcd.io/requestedAt");
}

bool is_stalled(const Value& status) {
  return !kube::condition_of(Value::map({{"status", status}}), "Stalled").is_null();
}

void forget_failures(Value& status) {
  status.erase("failures");
  if (!status.contains("conditions")) return;
  std::erase_if(status.at("conditions").edit_items(),
                [](const Value& condition) { return condition["type"] == "Stalled"; });
}

class HelmController final : public inside::Program {
 public:
  void run(const Pass& pass) override {
    const Value* pod = pass.running("helm-controller");
    if (pod == nullptr) return;
    View& home = pass.as(*pod);
    for (const Value& release : home.all("helm.toolkit.fluxcd.io/v2", "HelmRelease")) {
      Value status = release["status"];
      try {
        if (cancels_checks(*pod)) drop_outdated_wait(pass, release, status);
        if (!actions_.contains(release["metadata"]["uid"].text())) {
          reconcile(pass, home, release, status);
        }
        go_on(pass, home, release, status);
      } catch (const Error& error) {
        const auto* failure = dynamic_cast<const FluxFailure*>(&error);
        set_flux_ready(
            status, release,
            {"Ready", "False", failure != nullptr ? failure->reason() : "StateError", error.what()},
            pass.now());
        timers_.retry_in(pass, release, dependency_period(*pod));
      }
      if (status != release["status"] && !home.find(Ref::of(release)).is_null()) {
        home.set_status(release, status);
      }
    }
  }

 private:
  void drop_outdated_wait(const Pass& pass, const Value& release, Value& status) {
    const auto found = actions_.find(release["metadata"]["uid"].text());
    if (found == actions_.end() || !found->second.awaits_readiness() ||
        trigger_of(release) == trigger_of(found->second.object)) {
      return;
    }
    fail(pass, found->second.object, status, "context canceled");
    actions_.erase(found);
  }

  void reconcile(const Pass& pass, View& home, const Value& release, Value& status) {
    const Value& spec = release["spec"];
    if (kube::is_terminating(release)) {
      if (!spec["suspend"].is_true()) {
        delete_dropped(target_cluster(pass, home, release), status["inventory"], {},
                       is_kept_by_helm);
      }
      return home.set_finalizer(release, flux_finalizer, false);
    }
    home.set_finalizer(release, flux_finalizer, true);
    const Value& source = source_for(
        home, release,
        spec.contains("chartRef") ? spec["chartRef"] : spec["chart"]["spec"]["sourceRef"]);
    if (spec["suspend"].is_true() ||
        !timers_.is_due(pass, release,
                        trigger_of(release) + source["status"]["artifact"]["revision"].text(),
                        inside::go_duration(spec["interval"], 10min))) {
      return;
    }
    check_dependencies(home, release);
    const charts::Chart chart = chart_for(pass, release, source);
    const std::string digest =
        "sha256:" + sha256_hex(to_json(spec["values"]) + to_json(spec["postRenderers"]));
    const bool is_new = status["lastAttemptedRevision"].text() != chart.version ||
                        status["lastAttemptedConfigDigest"].text() != digest;
    const bool is_reset = take_request(release, status, "Reset");
    const bool is_forced = take_request(release, status, "Force");
    if (is_new || is_reset ||
        status["lastAttemptedGeneration"] != release["metadata"]["generation"]) {
      forget_failures(status);
    }
    status.set("lastAttemptedGeneration", release["metadata"]["generation"]);
    const std::string& token = annotation_of(release, "reconcile.fluxcd.io/requestedAt");
    if (!token.empty()) status.set("lastHandledReconcileAt", token);
    if (!is_forced && is_stalled(status)) return;
    if (!is_forced && !is_new && status["history"][0]["status"] == "deployed") {
      return succeed(pass, release, status);
    }
    const bool is_upgrade = status.contains("inventory");
    status.set("lastAttemptedRevision", chart.version)
        .set("lastAttemptedConfigDigest", digest)
        .set("lastAttemptedReleaseAction", is_upgrade ? "upgrade" : "install");
    const charts::Release named = release_of(release);
    status.set("history",
               Value::list({Value::map(
                   {{"name", named.name},
                    {"namespace", named.ns},
                    {"version", status["history"][0]["version"].to_int().value_or(0) + 1},
                    {"chartName", chart.name},
                    {"chartVersion", chart.version},
                    {"status", "pending"}})}));
    try {
      actions_.try_emplace(release["metadata"]["uid"].text(), pass, release, chart, is_upgrade);
    } catch (const Error& error) {
      fail(pass, release, status, error.what());
    }
  }

  void go_on(const Pass& pass, View& home, const Value& release, Value& status) {
    const auto found = actions_.find(release["metadata"]["uid"].text());
    if (found == actions_.end()) return;
    HelmAction& action = found->second;
    Value inventory = status["inventory"];
    bool is_over = true;
    try {
      is_over = action.advance(pass, target_cluster(pass, home, action.object), inventory);
      if (is_over) {
        succeed(pass, action.object, status);
      } else {
        set_flux_condition(
            status, action.object,
            {"Ready", "Unknown", "Progressing", fmt::format("Running '{}' action", action.verb)},
            pass.now());
      }
    } catch (const Error& error) {
      fail(pass, action.object, status, error.what());
    }
    if (!inventory.is_null()) status.set("inventory", inventory);
    if (is_over) actions_.erase(found);
  }

  /// Records how the latest action ended, and returns the Ready condition that says so.
  static kube::Condition conclude(Value& status, bool has_worked) {
    const std::string verb = status["lastAttemptedReleaseAction"].text();
    Value& latest = status.at("history").edit_items().at(0);
    latest.set("status", has_worked ? "deployed" : "failed");
    return {"Ready", kube::truth(has_worked),
            std::string(verb == "install" ? "Install" : "Upgrade") +
                (has_worked ? "Succeeded" : "Failed"),
            fmt::format("Helm {} {} for release {}/{} with chart {}@{}", verb,
                        has_worked ? "succeeded" : "failed", latest["namespace"].text(),
                        latest["name"].text(), latest["chartName"].text(),
                        latest["chartVersion"].text())};
  }

  static void succeed(const Pass& pass, const Value& release, Value& status) {
    forget_failures(status);
    set_flux_ready(status, release, conclude(status, true), pass.now());
  }

  void fail(const Pass& pass, const Value& release, Value& status, const std::string& cause) {
    kube::Condition ready = conclude(status, false);
    ready.message += ": " + cause;
    set_flux_ready(status, release, ready, pass.now());
    const std::string verb = status["lastAttemptedReleaseAction"].text();
    const Value& policy = release["spec"][verb];
    const std::int64_t failures = status["failures"].to_int().value_or(0) + 1;
    const std::int64_t retries = policy["remediation"]["retries"].to_int().value_or(0);
    status.set("failures", failures);
    if (policy["strategy"]["name"] == "RetryOnFailure") {
      timers_.retry_in(pass, release,
                       inside::go_duration(policy["strategy"]["retryInterval"], 5min));
    } else if (retries < 0 || failures <= retries) {
      timers_.retry_in(pass, release, dependency_period(*pass.running("helm-controller")));
    } else {
      status.set("observedGeneration", release["metadata"]["generation"]);
      set_flux_condition(status, release,
                         {"Stalled", "True", "RetriesExceeded",
                          fmt::format("Failed to {} after {} attempt(s)", verb, failures)},
                         pass.now());
    }
  }

  inside::Timers timers_;
  /// By the HelmRelease's UID. While one runs, the controller sees no change to its spec.
  std::map<std::string, HelmAction> actions_;
};

}  // namespace

std::unique_ptr<inside::Program> flux_releases() { return std::make_unique<HelmController>(); }

}  // namespace slipway::lab::engines
