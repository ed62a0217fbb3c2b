#include "lab/engines/argocd_compare.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace slipway::lab::engines {
namespace {

bool is_in_sync(const App& app, const Value& target, const Value& live,
                std::map<std::string, Applied>& applied) {
  const auto last = applied.find(identity_of(Ref::of(target)));
  if (live.is_null() || last == applied.end() || last->second.target != target) return false;
  const std::string& version = live["metadata"]["resourceVersion"].text();
  if (last->second.resource_version == version) return true;
  if ((!is_crd(live) && !app.tracks(live)) ||
      projection(live, target, app.ignored(target)) != last->second.outcome) {
    return false;
  }
  last->second.resource_version = version;
  return true;
}

Value resource_entry(const Ref& ref, bool is_synced) {
  const std::string group = group_of(ref.api_version);
  Value entry =
      Value::map({{"version", ref.api_version.substr(group.empty() ? 0 : group.size() + 1)},
                  {"kind", ref.kind},
                  {"name", ref.name},
                  {"status", is_synced ? "Synced" : "OutOfSync"}});
  if (!group.empty()) entry.set("group", group);
  if (!ref.ns.empty()) entry.set("namespace", ref.ns);
  return entry;
}

const std::string& worse_of(const std::string& one, const std::string& other) {
  static const std::vector<std::string> order = {"",        "Healthy",  "Suspended", "Progressing",
                                                 "Missing", "Degraded", "Unknown"};
  return std::ranges::find(order, one) < std::ranges::find(order, other) ? other : one;
}

}  // namespace

std::vector<const Value*> tracked_objects(const App& app) {
  std::vector<const Value*> found;
  for (const Value& entry : app.object["status"]["resources"].items()) {
    const std::string& group = entry["group"].text();
    const Value& live = app.destination().find(
        {(group.empty() ? "" : group + "/") + entry["version"].text(), entry["kind"].text(),
         entry["namespace"].text(), entry["name"].text()});
    if (app.tracks(live)) found.push_back(&live);
  }
  return found;
}

Comparison compare(const App& app, Manifests& manifests, std::map<std::string, Applied>& applied) {
  Comparison result;
  std::set<std::string> wanted;
  bool has_any = manifests.objects.empty();
  const auto judge = [&](const Value& live) {
    has_any = true;
    // An Application that contains itself would never get over its own ill health.
    if (live["metadata"]["uid"] == app.object["metadata"]["uid"]) return;
    if (annotation_of(live, "argocd.argoproj.io/ignore-healthcheck") == "true") return;
    result.health = worse_of(result.health, app.health_of(live).status);
  };
  for (Value& target : manifests.objects) {
    place(app.destination(), target, app.destination_namespace());
    const Ref ref = Ref::of(target);
    const Value& live = app.destination().find(ref);
    const bool is_synced = is_in_sync(app, target, live, applied);
    wanted.insert(identity_of(ref));
    result.resources.push(resource_entry(ref, is_synced));
    result.needs_apply = result.needs_apply || !is_synced;
    if (!live.is_null()) judge(live);
  }
  result.is_synced = !result.needs_apply;
  for (const Value* live : tracked_objects(app)) {
    if (!wanted.insert(identity_of(Ref::of(*live))).second) continue;
    result.resources.push(resource_entry(Ref::of(*live), false).set("requiresPruning", true));
    judge(*live);
    result.surplus.push_back(*live);
    if (!contains(annotation_of(*live, "argocd.argoproj.io/compare-options"), "IgnoreExtraneous")) {
      result.is_synced = false;
    }
  }
  if (!has_any) result.health = "Missing";
  return result;
}

}  // namespace slipway::lab::engines
