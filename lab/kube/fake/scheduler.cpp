#include "lab/kube/fake/scheduler.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "lab/kube/fake/selectors.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::lab::kube::fake {
namespace {

constexpr const char* selected_node_key = "volume.kubernetes.io/selected-node";

bool matches_terms(const Value& selector, const Value& node) {
  const Value& terms = selector["nodeSelectorTerms"];
  return terms.empty() || std::ranges::any_of(terms.items(), [&](const Value& term) {
           return matches_labels(term, node);
         });
}

bool selects(const Value& pod_spec, const Value& node) {
  return matches_labels(Value::map({{"matchLabels", pod_spec["nodeSelector"]}}), node) &&
         matches_terms(
             pod_spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"],
             node);
}

/// The pod's siblings on the node, then all pods there.
std::pair<int, int> load(const Store& store, const Value& pod, const Value& node) {
  std::pair<int, int> counts;
  for (const auto& [key, other] : store.all(builtin("Pod"))) {
    if (other["spec"]["nodeName"].text() != name_of(node)) continue;
    if (controller_of(other) == controller_of(pod)) ++counts.first;
    ++counts.second;
  }
  return counts;
}

/// Null for one that is missing.
std::vector<Value> claims_of(const Store& store, const Value& pod) {
  std::vector<Value> claims;
  for (const Value& volume : pod["spec"]["volumes"].items()) {
    const std::string& name = volume["persistentVolumeClaim"]["claimName"].text();
    if (name.empty()) continue;
    const Value* claim = store.find(builtin("PersistentVolumeClaim"), namespace_of(pod), name);
    claims.push_back(claim != nullptr ? *claim : Value());
  }
  return claims;
}

bool is_bound(const Value& claim) { return claim["status"]["phase"] == "Bound"; }

bool reaches_volumes(const Store& store, const std::vector<Value>& claims, const Value& node) {
  return std::ranges::all_of(claims, [&](const Value& claim) {
    const Value* volume =
        store.find(builtin("PersistentVolume"), "", claim["spec"]["volumeName"].text());
    return volume == nullptr || matches_terms((*volume)["spec"]["nodeAffinity"]["required"], node);
  });
}

/// For a provisioner that waits for the first consumer. The real one tells only those.
void select_node(Store& store, std::vector<Value> claims, const Value& node) {
  for (Value& claim : claims) {
    if (claim.is_null() || is_bound(claim) || !annotation_of(claim, selected_node_key).empty())
      continue;
    claim.at("metadata").at("annotations").set(selected_node_key, name_of(node));
    store.put(builtin("PersistentVolumeClaim"), std::move(claim));
  }
}

void schedule(Store& store, Value pod) {
  const Store::Objects& nodes = store.all(builtin("Node"));
  std::map<std::string, int> refusals;
  const Value* best = nullptr;
  const std::vector<Value> claims = claims_of(store, pod);
  for (const auto& [key, node] : nodes) {
    if (const std::string why = why_unfit(pod["spec"], node); !why.empty()) {
      ++refusals[why];
    } else if (!reaches_volumes(store, claims, node)) {
      ++refusals["node(s) didn't match PersistentVolume's node affinity"];
    } else if (best == nullptr || load(store, pod, node) < load(store, pod, *best)) {
      best = &node;
    }
  }
  Condition outcome{"PodScheduled", "True"};
  if (!std::ranges::all_of(claims, is_bound)) {
    if (best != nullptr) select_node(store, claims, *best);
    outcome = {"PodScheduled", "False", "Unschedulable",
               fmt::format("0/{} nodes are available: pod has unbound immediate "
                           "PersistentVolumeClaims.",
                           nodes.size())};
  } else if (best != nullptr) {
    pod.at("spec").set("nodeName", name_of(*best));
  } else {
    std::vector<std::string> reasons;
    reasons.reserve(refusals.size());
    for (const auto& [why, count] : refusals) reasons.push_back(fmt::format("{} {}", count, why));
    outcome = {"PodScheduled", "False", "Unschedulable",
               nodes.empty() ? "no nodes available to schedule pods"
                             : fmt::format("0/{} nodes are available: {}.", nodes.size(),
                                           join(reasons, ", "))};
  }
  set_condition(pod.at("status"), outcome, store.clock().now());
  store.put(builtin("Pod"), std::move(pod));
}

}  // namespace

const Value* toleration_for(const Value& pod_spec, const Value& taint) {
  for (const Value& toleration : pod_spec["tolerations"].items()) {
    const auto agrees = [&](std::string_view field) {
      return toleration[field].text().empty() || toleration[field].text() == taint[field].text();
    };
    if (agrees("key") && agrees("effect") &&
        (toleration["operator"].text() == "Exists" ||
         toleration["value"].text() == taint["value"].text())) {
      return &toleration;
    }
  }
  return nullptr;
}

std::string why_unfit(const Value& pod_spec, const Value& node) {
  static const Value cordon = to_value({"node.kubernetes.io/unschedulable", "", "NoSchedule"});
  if (node["spec"]["unschedulable"].is_true() && toleration_for(pod_spec, cordon) == nullptr) {
    return "node(s) were unschedulable";
  }
  for (const Value& taint : node["spec"]["taints"].items()) {
    if (taint["effect"].text() != "PreferNoSchedule" &&
        toleration_for(pod_spec, taint) == nullptr) {
      return fmt::format("node(s) had untolerated taint {{{}: {}}}", taint["key"].text(),
                         taint["value"].text());
    }
  }
  return selects(pod_spec, node) ? "" : "node(s) didn't match Pod's node affinity/selector";
}

void schedule_pods(Store& store) {
  for (const auto& [key, pod] : store.all(builtin("Pod"))) {
    if (pod["spec"]["nodeName"].text().empty() && !is_terminating(pod)) schedule(store, pod);
  }
}

}  // namespace slipway::lab::kube::fake
