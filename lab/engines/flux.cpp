#include "lab/engines/flux.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/engines/health.hpp"

namespace slipway::lab::engines {
namespace {

constexpr std::string_view requested_annotation = "reconcile.fluxcd.io/requestedAt";

std::string namespace_in(const Value& reference, const Value& object) {
  return reference.contains("namespace") ? reference["namespace"].text() : namespace_of(object);
}

}  // namespace

std::string trigger_of(const Value& object) {
  return object["metadata"]["generation"].text() + " " +
         annotation_of(object, requested_annotation);
}

Duration dependency_period(const Value& pod) {
  constexpr std::string_view flag = "--requeue-dependency=";
  for (const std::string& argument : pod["spec"]["containers"][0]["args"].to_strings()) {
    if (argument.starts_with(flag)) return inside::go_duration(argument.substr(flag.size()), 30s);
  }
  return 30s;
}

bool cancels_checks(const Value& pod) {
  return std::ranges::any_of(pod["spec"]["containers"][0]["args"].to_strings(),
                             [](const std::string& argument) {
                               return argument.starts_with("--feature-gates=") &&
                                      contains(argument, "CancelHealthCheckOnNewRevision=true");
                             });
}

void set_flux_condition(Value& status, const Value& object, const kube::Condition& condition,
                        Time now) {
  kube::set_condition(status, condition, now);
  for (Value& entry : status.at("conditions").edit_items()) {
    if (entry["type"].text() != condition.type) continue;
    entry.set("observedGeneration", object["metadata"]["generation"]);
  }
}

void set_flux_ready(Value& status, const Value& object, const kube::Condition& ready, Time now) {
  set_flux_condition(status, object, ready, now);
  if (ready.status == "True") status.set("observedGeneration", object["metadata"]["generation"]);
  const std::string& token = annotation_of(object, requested_annotation);
  if (!token.empty()) status.set("lastHandledReconcileAt", token);
}

const Value& source_for(View& home, const Value& object, const Value& reference) {
  return home.find({flux_source_version, reference["kind"].text(), namespace_in(reference, object),
                    reference["name"].text()});
}

void check_dependencies(View& home, const Value& object, const std::string& revision) {
  for (const Value& reference : object["spec"]["dependsOn"].items()) {
    const Ref ref{object["apiVersion"].text(), object["kind"].text(),
                  namespace_in(reference, object), reference["name"].text()};
    const Value& other = home.find(ref);
    const char* problem = nullptr;
    if (other.is_null()) {
      problem = "not found";
    } else if (!kube::is_ready(other) ||
               other["status"]["observedGeneration"] != other["metadata"]["generation"]) {
      problem = "is not ready";
    } else if (!revision.empty() && other["spec"]["sourceRef"] == object["spec"]["sourceRef"] &&
               other["status"]["lastAppliedRevision"].text() != revision) {
      problem = "revision is not up to date";
    }
    if (problem == nullptr) continue;
    throw FluxFailure("DependencyNotReady",
                      fmt::format("dependency '{}/{}' {}", ref.ns, ref.name, problem));
  }
}

View& target_cluster(const Pass& pass, View& home, const Value& object) {
  const Value& reference = object["spec"]["kubeConfig"]["secretRef"];
  if (reference.is_null()) return home;
  std::string text;
  for (const std::string& key : {reference["key"].text(), {"value"}, {"value.yaml"}}) {
    if (text.empty()) text = home.secret(namespace_of(object), reference["name"].text(), key);
  }
  if (text.empty()) {
    throw Error(fmt::format("unable to read KubeConfig secret '{}/{}'", namespace_of(object),
                            reference["name"].text()));
  }
  const Value config = parse_yaml(text);
  const Value& server = config["clusters"][0]["cluster"];
  const Value& user = config["users"][0]["user"];
  const auto pem = [](const Value& field) { return base64_decode(field.text()).value_or(""); };
  return pass.remote(server["server"].text(),
                     {.ca = pem(server["certificate-authority-data"]),
                      .client_certificate = pem(user["client-certificate-data"]),
                      .client_key = Secret(pem(user["client-key-data"]))},
                     user["token"].text());
}

Value to_inventory(const std::vector<Value>& objects) {
  Value entries = Value::list();
  for (const Value& object : objects) {
    const Ref ref = Ref::of(object);
    const std::string id =
        join({ref.ns, replace_all(ref.name, ":", "__"), group_of(ref.api_version), ref.kind}, "_");
    entries.push(Value::map({{"id", id}, {"v", split(ref.api_version, '/').back()}}));
  }
  return Value::map({{"entries", entries}});
}

std::vector<Ref> from_inventory(const Value& inventory) {
  std::vector<Ref> refs;
  for (const Value& entry : inventory["entries"].items()) {
    const std::vector<std::string> parts = split(entry["id"].text(), '_');
    if (parts.size() < 4) continue;
    const std::string& group = parts[parts.size() - 2];
    refs.push_back({(group.empty() ? "" : group + "/") + entry["v"].text(), parts.back(), parts[0],
                    replace_all(join({parts.begin() + 1, parts.end() - 2}, "_"), "__", ":")});
  }
  return refs;
}

void delete_dropped(View& cluster, const Value& before, const Value& after,
                    const std::function<bool(const Value&)>& is_kept) {
  std::set<std::string> staying;
  for (const Ref& ref : from_inventory(after)) staying.insert(identity_of(ref));
  std::vector<Ref> leaving = from_inventory(before);
  std::ranges::reverse(leaving);
  for (const Ref& ref : leaving) {
    if (staying.contains(identity_of(ref))) continue;
    const Value& live = cluster.find(ref);
    if (!live.is_null() && !is_kept(live)) cluster.remove(ref);
  }
}

std::string unready_among(View& cluster, const std::vector<Ref>& objects) {
  std::vector<std::string> waiting;
  for (const Ref& ref : objects) {
    const std::string status = kstatus(cluster.find(ref)).status;
    if (status == "Healthy") continue;
    const std::string label = ref.kind + "/" + (ref.ns.empty() ? "" : ref.ns + "/") + ref.name;
    if (status == "Degraded") {
      throw Error(
          fmt::format("failed early due to stalled resources: [{} status: 'Failed']", label));
    }
    waiting.push_back(label + " status: 'InProgress'");
  }
  return waiting.empty() ? "" : "[" + join(waiting, ", ") + "]";
}

}  // namespace slipway::lab::engines
