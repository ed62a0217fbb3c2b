#include "lab/kube/fake/workloads.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "lab/kube/fake/refusal.hpp"
#include "lab/kube/fake/scheduler.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::lab::kube::fake {
namespace {

constexpr std::string_view revision_label = "controller-revision-hash";
/// Bounds the work that a mistaken replica count can cause.
constexpr std::int64_t max_replicas = 500;

std::int64_t number(const Value& value) { return value.to_int().value_or(0); }
std::int64_t replicas_of(const Value& workload) {
  return std::clamp<std::int64_t>(number(workload["spec"]["replicas"]), 0, max_replicas);
}

std::string revision_of(const Value& workload) {
  return sha256_hex(to_json(workload["spec"]["template"])).substr(0, 10);
}

/// Those that are not on their way out.
std::vector<Value> children(const Store& store, std::string_view kind, const Value& owner) {
  std::vector<Value> found;
  for (const auto& [key, object] : store.all(builtin(kind))) {
    if (controller_of(object)["uid"] == owner["metadata"]["uid"] && !is_terminating(object)) {
      found.push_back(object);
    }
  }
  return found;
}

/// With no name, the server makes one up.
Value pod_from(const Value& owner, const std::string& name = {}) {
  Value pod = owner["spec"]["template"];
  merge_patch(pod, new_object("v1", "Pod", namespace_of(owner), name));
  pod.at("metadata").set("generateName", name_of(owner) + "-");
  pod.at("metadata").at("labels").set(revision_label, revision_of(owner));
  set_owner(pod, owner);
  return pod;
}

/// Returns why the pod was refused, or "". Like the real controllers, it also leaves an Event.
std::string create_pod(Server& server, const Value& owner, Value pod) {
  try {
    server.create(builtin("Pod"), std::move(pod));
    return {};
  } catch (const Error& refusal) {
    const std::string name = name_of(owner) + ".failed-create";
    // The message holds a random pod name, so repeating the first keeps the cluster at rest.
    if (const Value* event = server.store().find(builtin("Event"), namespace_of(owner), name)) {
      return (*event)["message"].text();
    }
    const Value subject = Value::map(
        {{"kind", owner["kind"]}, {"namespace", namespace_of(owner)}, {"name", name_of(owner)}});
    Value event = new_object("v1", "Event", namespace_of(owner), name);
    event.set("involvedObject", subject).set("type", "Warning").set("reason", "FailedCreate");
    event.set("message", std::string("Error creating: ") + refusal.what());
    return server.store().put(builtin("Event"), event)["message"].text();
  }
}

Value new_status(const Value& workload) {
  return Value::map({{"observedGeneration", workload["metadata"]["generation"]}});
}

/// The real server leaves out a count of zero.
void set_count(Value& status, std::string_view field, std::int64_t count) {
  if (count != 0) status.set(field, count);
}

void set_replica_counts(Value& status, std::int64_t total, std::int64_t ready) {
  set_count(status, "replicas", total);
  set_count(status, "readyReplicas", ready);
  set_count(status, "availableReplicas", ready);
}

Value run_replica_set(Server& server, const Value& set) {
  std::vector<Value> pods = children(server.store(), "Pod", set);
  std::ranges::partition(pods, is_ready);
  for (; std::ssize(pods) > replicas_of(set); pods.pop_back()) {
    server.remove(builtin("Pod"), pods.back());
  }
  std::string refusal;
  for (auto count = std::ssize(pods); count < replicas_of(set) && refusal.empty(); ++count) {
    refusal = create_pod(server, set, pod_from(set));
  }
  Value status = new_status(set);
  set_replica_counts(status, std::ssize(pods), std::ranges::count_if(pods, is_ready));
  if (!refusal.empty()) {
    set_condition(status.set("conditions", set["status"]["conditions"]),
                  {"ReplicaFailure", "True", "FailedCreate", refusal},
                  server.store().clock().now());
  }
  return status;
}

Value current_replica_set(Server& server, const Value& deployment) {
  const Kind& kind = builtin("ReplicaSet");
  const std::string name = name_of(deployment) + "-" + revision_of(deployment);
  if (const Value* set = server.store().find(kind, namespace_of(deployment), name)) {
    Value scaled = *set;
    scaled.at("spec").set("replicas", replicas_of(deployment));
    return server.store().put(kind, std::move(scaled));
  }
  const Value& spec = deployment["spec"];
  Value set = new_object("apps/v1", "ReplicaSet", namespace_of(deployment), name);
  set.at("metadata").set("labels", spec["template"]["metadata"]["labels"]);
  for (const char* field : {"replicas", "selector", "template"})
    set.at("spec").set(field, spec[field]);
  set_owner(set, deployment);
  return server.create(kind, std::move(set));
}

// A rollout starts all the new pods at once, and stops the old ones when those are ready.
Value run_deployment(Server& server, const Value& deployment) {
  const Value current = current_replica_set(server, deployment);
  const std::int64_t wanted = replicas_of(deployment);
  const bool is_rolled_out = number(current["status"]["readyReplicas"]) >= wanted;
  std::int64_t total = 0;
  std::int64_t ready = 0;
  for (const Value& set : children(server.store(), "ReplicaSet", deployment)) {
    total += number(set["status"]["replicas"]);
    ready += number(set["status"]["readyReplicas"]);
    if (is_rolled_out && name_of(set) != name_of(current))
      server.remove(builtin("ReplicaSet"), set);
  }
  Value status = new_status(deployment);
  set_replica_counts(status, total, ready);
  set_count(status, "updatedReplicas", number(current["status"]["replicas"]));
  set_count(status, "unavailableReplicas", std::max<std::int64_t>(0, wanted - ready));
  for (const char* type : {"Available", "Progressing"}) {
    const Value& old = condition_of(deployment, type);
    if (!old.is_null()) status.at("conditions").push(old);
  }
  const Time now = server.store().clock().now();
  const bool is_available = ready >= wanted - wanted / 4;
  set_condition(status,
                {"Available", truth(is_available),
                 is_available ? "MinimumReplicasAvailable" : "MinimumReplicasUnavailable"},
                now);
  set_condition(
      status,
      {"Progressing", "True", is_rolled_out ? "NewReplicaSetAvailable" : "ReplicaSetUpdated"}, now);
  const Value& failure = condition_of(current, "ReplicaFailure");
  if (!failure.is_null()) status.at("conditions").push(failure);
  return status;
}

/// Removes the pods that are outdated or that `is_wanted` rejects, and returns the others.
std::vector<Value> prune(Server& server, const Value& owner,
                         const std::function<bool(const Value&)>& is_wanted) {
  const std::string revision = revision_of(owner);
  std::vector<Value> kept;
  for (Value& pod : children(server.store(), "Pod", owner)) {
    if (pod["metadata"]["labels"][revision_label].text() == revision && is_wanted(pod)) {
      kept.push_back(std::move(pod));
    } else {
      server.remove(builtin("Pod"), std::move(pod));
    }
  }
  return kept;
}

/// Makes the pod's claims, which the set owns if they are to go with it.
Value with_claims(Server& server, const Value& set, Value pod) {
  const Kind& kind = builtin("PersistentVolumeClaim");
  for (Value claim : set["spec"]["volumeClaimTemplates"].items()) {
    const std::string name = name_of(claim) + "-" + name_of(pod);
    pod.at("spec").at("volumes").push(Value::map(
        {{"name", name_of(claim)}, {"persistentVolumeClaim", Value::map({{"claimName", name}})}}));
    const Value* existing = server.store().find(kind, namespace_of(set), name);
    if (existing != nullptr) claim = *existing;
    merge_patch(claim, new_object("v1", kind.name, namespace_of(set), name));
    claim.at("metadata").erase("ownerReferences");
    if (set["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] == "Delete")
      set_owner(claim, set);
    if (existing != nullptr) {
      server.store().put(kind, std::move(claim));
    } else {
      server.create(kind, std::move(claim));
    }
  }
  return pod;
}

Value run_stateful_set(Server& server, const Value& set) {
  std::vector<std::string> names;
  while (std::ssize(names) < replicas_of(set)) {
    names.push_back(fmt::format("{}-{}", name_of(set), names.size()));
  }
  const std::vector<Value> pods = prune(
      server, set, [&](const Value& pod) { return std::ranges::count(names, name_of(pod)) > 0; });
  for (const std::string& name : names) {
    if (server.store().find(builtin("Pod"), namespace_of(set), name) != nullptr) continue;
    create_pod(server, set, with_claims(server, set, pod_from(set, name)));
  }
  Value status = new_status(set);
  set_replica_counts(status, std::ssize(pods), std::ranges::count_if(pods, is_ready));
  set_count(status, "currentReplicas", std::ssize(pods));
  set_count(status, "updatedReplicas", std::ssize(pods));
  const std::string revision = name_of(set) + "-" + revision_of(set);
  return status.set("currentRevision", revision).set("updateRevision", revision);
}

Value daemon_pod(const Value& set) {
  Value pod = pod_from(set);
  const auto tolerate = [&](const std::string& key, const char* effect) {
    pod.at("spec")
        .at("tolerations")
        .push(Value::map(
            {{"key", "node.kubernetes.io/" + key}, {"operator", "Exists"}, {"effect", effect}}));
  };
  tolerate("not-ready", "NoExecute");
  tolerate("unreachable", "NoExecute");
  tolerate("unschedulable", "NoSchedule");
  return pod;
}

Value run_daemon_set(Server& server, const Value& set) {
  const auto node_of = [](const Value& pod) { return pod["spec"]["nodeName"].text(); };
  const std::vector<Value> pods = prune(server, set, [&](const Value& pod) {
    // A taint that only forbids scheduling leaves a running pod where it is.
    const Value* node = server.store().find(builtin("Node"), "", node_of(pod));
    if (node == nullptr) return false;
    Value untainted = *node;
    return why_unfit(pod["spec"], untainted.set("spec", Value::map())).empty();
  });
  Value pod = daemon_pod(set);
  std::int64_t desired = 0;
  std::int64_t scheduled = 0;
  std::int64_t ready = 0;
  for (const auto& [key, node] : server.store().all(builtin("Node"))) {
    if (!why_unfit(pod["spec"], node).empty()) continue;
    ++desired;
    if (const auto found = std::ranges::find(pods, name_of(node), node_of); found != pods.end()) {
      ++scheduled;
      if (is_ready(*found)) ++ready;
    } else {
      pod.at("spec").set("nodeName", name_of(node));
      create_pod(server, set, pod);
    }
  }
  Value status = new_status(set);
  status.set("desiredNumberScheduled", desired).set("currentNumberScheduled", scheduled);
  status.set("numberReady", ready).set("numberMisscheduled", std::ssize(pods) - scheduled);
  set_count(status, "updatedNumberScheduled", scheduled);
  set_count(status, "numberAvailable", ready);
  set_count(status, "numberUnavailable", desired - ready);
  return status;
}

Value run_job(Server& server, const Value& job) {
  if (job["status"].contains("succeeded")) return job["status"];
  const std::vector<Value> pods = children(server.store(), "Pod", job);
  if (pods.empty()) create_pod(server, job, pod_from(job));
  if (std::ranges::none_of(pods, has_finished)) return Value::map({{"active", pods.size()}});
  Value status = Value::map({{"succeeded", 1}});
  set_condition(status, {"Complete", "True", "CompletionsReached"}, server.store().clock().now());
  return status;
}

}  // namespace

void run_workloads(Server& server) {
  constexpr std::pair<std::string_view, Value (*)(Server&, const Value&)> controllers[] = {
      {"Deployment", run_deployment},
      {"ReplicaSet", run_replica_set},
      {"StatefulSet", run_stateful_set},
      {"DaemonSet", run_daemon_set},
      {"Job", run_job}};
  for (const auto& [name, run] : controllers) {
    const Kind& kind = builtin(name);
    for (Value& workload : server.store().copies(kind)) {
      if (is_terminating(workload)) continue;
      try {
        server.store().put(kind, workload.set("status", run(server, workload)));
      } catch (const Error&) {
        // A malformed template slipped past admission. Its workload alone never becomes ready.
      }
    }
  }
}

}  // namespace slipway::lab::kube::fake
