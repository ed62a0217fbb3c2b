#include "lab/kube/kubelet_agent.hpp"

#include <algorithm>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "lab/kube/node_object.hpp"
#include "lab/kube/objects.hpp"
#include "lab/kube/pod_needs.hpp"

namespace slipway::lab::kube {
namespace {

constexpr std::string_view mirror_annotation = "kubernetes.io/config.mirror";

bool is_mirror(const Value& pod) { return !annotation_of(pod, mirror_annotation).empty(); }
bool is_cni(const Value& pod) { return annotation_of(pod, cni_annotation) == "true"; }

/// Talos leaves alone the pods that no controller would start elsewhere.
bool is_drainable(const Value& pod) {
  const Value& owner = controller_of(pod);
  return !is_mirror(pod) && !owner.is_null() && owner["kind"].text() != "DaemonSet";
}

Wait why_waiting(const Kubelet& kubelet, Api& api, const Value& pod, bool has_network) {
  if (!has_network && !is_cni(pod) && !pod["spec"]["hostNetwork"].is_true()) {
    return {"ContainerCreating"};
  }
  if (Wait wait = check_pod_needs(kubelet, api, pod); !wait.reason.empty()) return wait;
  return {annotation_of(pod, waiting_annotation)};
}

Value container_state(const std::string& phase, const Wait& wait, Time now) {
  if (phase == "Pending") {
    Value waiting = Value::map({{"reason", wait.reason}});
    if (!wait.message.empty()) waiting.set("message", wait.message);
    return Value::map({{"waiting", waiting}});
  }
  if (phase == "Running") {
    return Value::map({{"running", Value::map({{"startedAt", format_time(now)}})}});
  }
  return Value::map({{"terminated", Value::map({{"exitCode", 0}, {"reason", "Completed"}})}});
}

Value mirror_of(Value pod, const Value& node) {
  const std::string hash = sha256_hex(to_json(pod)).substr(0, 32);
  const std::string name = name_of(pod) + "-" + name_of(node);
  if (namespace_of(pod).empty()) pod.at("metadata").set("namespace", "default");
  pod.at("metadata").set("name", name).at("annotations").set(mirror_annotation, hash);
  pod.at("spec").set("nodeName", name_of(node));
  set_owner(pod.set("apiVersion", "v1").set("kind", "Pod"), node);
  return pod;
}

}  // namespace

NodeStatus KubeletAgent::sync(const Kubelet& kubelet, Value node, const std::vector<Value>& pods) {
  NodeStatus status;
  awaits_objects_ = false;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const ApiError& refusal) {
      if (status.problem.empty()) status.problem = refusal.what();
    }
  };
  // A kubelet registers once, so a Node that is deleted under it stays deleted until it restarts.
  if (!has_registered_) attempt([&] { register_node(kubelet, node); });
  if (node.is_null()) {
    lease_ = Value();
    if (has_registered_) status.problem = "nodes \"" + kubelet.name + "\" not found";
    return status;
  }
  lease_ = new_object("coordination.k8s.io/v1", "Lease", "kube-node-lease", kubelet.name);
  set_owner(lease_, node);

  const bool has_network = kubelet.has_builtin_cni || std::ranges::any_of(pods, [](auto& pod) {
                             return is_cni(pod) && pod["status"]["phase"].text() == "Running";
                           });
  attempt([&] { apply_settings(kubelet, node); });
  attempt([&] { post_status(kubelet, node, has_network); });
  attempt([&] { mirror_static_pods(kubelet, node, pods); });
  status.is_registered = true;
  status.is_ready = is_ready(node);
  status.is_cordoned = node["spec"]["unschedulable"].is_true();
  const bool is_draining = kubelet.is_draining && status.is_cordoned;
  for (const Value& pod : pods) {
    attempt([&] { run_pod(kubelet, pod, has_network); });
    if (is_draining && is_drainable(pod) && !is_terminating(pod)) {
      attempt([&] { api_.evict(namespace_of(pod), name_of(pod)); });
    }
  }
  status.is_drained = is_draining && std::ranges::none_of(pods, is_drainable);
  return status;
}

void KubeletAgent::renew_lease(Duration period) {
  if (lease_.is_null() || (renewed_at_ && clock_.elapsed() - *renewed_at_ < period)) return;
  std::string now = format_time(clock_.now());
  now.insert(now.size() - 1, ".000000");
  const Value spec = Value::map(
      {{"holderIdentity", name_of(lease_)}, {"leaseDurationSeconds", 40}, {"renewTime", now}});
  renewed_at_ = clock_.elapsed();
  api_.apply(lease_.set("spec", spec), "kubelet");
}

void KubeletAgent::register_node(const Kubelet& kubelet, Value& node) {
  if (node.is_null()) node = api_.create(node_to_register(kubelet));
  has_registered_ = true;
}

void KubeletAgent::post_status(const Kubelet& kubelet, Value& node, bool has_network) {
  // The server rewrites quantities, so its copy of the facts cannot be compared with ours.
  const Value facts = node_facts(kubelet);
  const std::string& readiness = condition_of(node, "Ready")["status"].text();
  if (facts == posted_facts_ && readiness == truth(has_network)) return;
  Value status = facts;
  set_node_conditions(status.set("conditions", node["status"]["conditions"]), has_network,
                      clock_.now());
  node = api_.patch_status(Ref::of(node), status);
  posted_facts_ = facts;
}

void KubeletAgent::apply_settings(const Kubelet& kubelet, Value& node) {
  const Value wanted = with_node_settings(node, kubelet);
  if (wanted != node) node = (kubelet.is_control_plane ? admin_ : api_).update(wanted);
}

void KubeletAgent::mirror_static_pods(const Kubelet& kubelet, const Value& node,
                                      const std::vector<Value>& pods) {
  std::vector<Value> missing;
  missing.reserve(kubelet.static_pods.size());
  for (const Value& pod : kubelet.static_pods) missing.push_back(mirror_of(pod, node));
  for (const Value& pod : pods) {
    const auto is_same = [&](const Value& wanted) {
      return annotation_of(wanted, mirror_annotation) == annotation_of(pod, mirror_annotation);
    };
    if (is_mirror(pod) && std::erase_if(missing, is_same) == 0) api_.remove(Ref::of(pod), 0);
  }
  for (const Value& pod : missing) api_.create(pod);
}

void KubeletAgent::run_pod(const Kubelet& kubelet, const Value& pod, bool has_network) {
  if (is_terminating(pod)) {
    if (pod["metadata"]["deletionGracePeriodSeconds"].to_int() != 0) api_.remove(Ref::of(pod), 0);
    return;
  }
  const Value& seen = pod["status"];
  const bool has_started = seen["phase"].text() == "Running";
  if (has_finished(pod)) return;
  const Wait wait = has_started ? Wait() : why_waiting(kubelet, admin_, pod, has_network);
  const std::string& reason = wait.reason;
  awaits_objects_ = awaits_objects_ || wait.is_for_object;
  const bool is_job = controller_of(pod)["kind"].text() == "Job";
  const std::string phase = !reason.empty() ? "Pending" : is_job ? "Succeeded" : "Running";
  const bool is_running = phase == "Running";
  if (seen["phase"].text() == phase && is_ready(pod) == is_running &&
      seen["containerStatuses"][0]["state"]["waiting"]["reason"].text() == reason) {
    return;
  }
  const Time now = clock_.now();
  Value status = Value::map({{"phase", phase}, {"conditions", seen["conditions"]}});
  if (!seen.contains("startTime")) status.set("startTime", format_time(now));
  set_condition(status, {"PodScheduled", "True"}, now);
  set_condition(status, {"Initialized", "True"}, now);
  set_condition(status, {"ContainersReady", truth(is_running)}, now);
  set_condition(status, {"Ready", truth(is_running)}, now);
  for (const Value& container : pod["spec"]["containers"].items()) {
    status.at("containerStatuses")
        .push(Value::map({{"name", container["name"]},
                          {"image", container["image"]},
                          {"imageID", ""},
                          {"ready", is_running},
                          {"restartCount", 0},
                          {"state", container_state(phase, wait, now)}}));
  }
  api_.patch_status(Ref::of(pod), status);
}

}  // namespace slipway::lab::kube
