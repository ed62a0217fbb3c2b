// slipway's watchdog for Argo CD, where `--real python=PATH` does not run the script itself.

#include <algorithm>

#include "base/value_paths.hpp"
#include "lab/programs/all.hpp"

namespace slipway::lab::programs {
namespace {

bool is_outdated(const Value& application) {
  const Value& state = application["status"]["operationState"];
  const Value& sync = application["status"]["sync"];
  if (state["phase"] != "Running" || !state["syncResult"].contains("revision")) return false;
  return state["syncResult"]["source"] != application["spec"]["source"] ||
         (sync["status"] == "OutOfSync" && sync["revision"] != state["syncResult"]["revision"] &&
          !state["message"].text().starts_with("waiting for completion of hook"));
}

bool has_rested(const Value& since, Time now) {
  return now - parse_time(since.text()).value_or(Time()) >= 10s;
}

bool is_settled(const Value& status, Time now) {
  const Value& state = status["operationState"];
  return status["health"]["status"] == "Healthy" && status["sync"]["status"] == "Synced" &&
         state["phase"] != "Running" && state["phase"] != "Terminating" &&
         has_rested(state["finishedAt"], now);
}

class ArgocdWatchdog final : public Program {
 public:
  void run(const Pass& pass) override {
    if (pass.outside.real.programs.contains("python")) return;
    const auto& pods = pass.cluster.all("v1", "Pod", "app.kubernetes.io/name=argocd-watchdog");
    const auto pod = std::ranges::find_if(pods, kube::is_ready);
    if (pod == pods.end()) return;
    inside::View& home = pass.as(*pod);
    for (const Value& application :
         pass.cluster.all("argoproj.io/v1alpha1", "Application", "slipway.dev/watched")) {
      const Value& started = application["status"]["operationState"]["startedAt"];
      Value changes;
      if (is_outdated(application))
        place_at(changes, "status.operationState.phase") = "Terminating";
      if (should_refresh(application, pass.now()))
        place_at(changes, "metadata.annotations").set("argocd.argoproj.io/refresh", "normal");
      if (is_settled(application["status"], pass.now()))
        place_at(changes, "metadata.annotations")
            .set("slipway.dev/settled", started.is_null() ? "never" : started);
      if (inside::covers(application, changes)) continue;
      changes.at("metadata").set("resourceVersion", application["metadata"]["resourceVersion"]);
      home.patch(Ref::of(application), changes);
    }
  }

 private:
  bool should_refresh(const Value& application, Time now) {
    const Value& source = application["spec"]["source"];
    const Value& commit = application["status"]["sync"]["revision"];
    Value& known = newest_[source["repoURL"].text() + " " + source["targetRevision"].text()];
    const bool is_root = application["metadata"]["labels"].contains("slipway.dev/root");
    if (is_root) known = commit;
    const bool has_news = !source.contains("chart") && (is_root || known != commit);
    return (has_news || application["status"]["health"]["status"] != "Healthy") &&
           has_rested(application["status"]["reconciledAt"], now);
  }

  std::map<std::string, Value> newest_;
};

}  // namespace

std::unique_ptr<Program> make_argocd_watchdog() { return std::make_unique<ArgocdWatchdog>(); }

}  // namespace slipway::lab::programs
