#include "lab/kube/node_object.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/json.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::lab::kube {
namespace {

constexpr std::string_view cordoned_annotation = "talos.dev/cordoned";
using Keys = std::set<std::string>;

Keys owned_keys(const Value& node, std::string_view annotation) {
  const std::vector<std::string> keys =
      try_parse_json(annotation_of(node, annotation)).to_strings();
  return {keys.begin(), keys.end()};
}

void record_owned_keys(Value& node, std::string_view annotation, const Keys& keys) {
  Value& annotations = node.at("metadata").at("annotations");
  if (keys.empty()) {
    annotations.erase(annotation);
  } else {
    annotations.set(annotation, to_json(Value::strings({keys.begin(), keys.end()})));
  }
}

void sync_entries(Value& node, const std::string& field, const Labels& wanted) {
  const std::string record = "talos.dev/owned-" + field;
  const Keys before = owned_keys(node, record);
  Value& entries = node.at("metadata").at(field);
  Keys owned;
  for (const auto& [key, value] : wanted) {
    if (entries.contains(key) && !before.contains(key) && entries[key].text() != value) continue;
    entries.set(key, value);
    owned.insert(key);
  }
  for (const std::string& key : before) {
    if (!owned.contains(key)) entries.erase(key);
  }
  record_owned_keys(node, record, owned);
}

void sync_taints(Value& node, const std::vector<Taint>& wanted) {
  constexpr std::string_view record = "talos.dev/owned-taints";
  const Keys before = owned_keys(node, record);
  std::vector<Value> taints = node["spec"]["taints"].items();
  Keys owned;
  for (const Taint& taint : wanted) {
    const auto found = std::ranges::find_if(
        taints, [&](const Value& old) { return old["key"].text() == taint.key; });
    if (found == taints.end()) {
      taints.push_back(to_value(taint));
    } else if (before.contains(taint.key)) {
      *found = to_value(taint);
    } else if (*found != to_value(taint)) {
      continue;
    }
    owned.insert(taint.key);
  }
  std::erase_if(taints, [&](const Value& taint) {
    return before.contains(taint["key"].text()) && !owned.contains(taint["key"].text());
  });
  if (taints != node["spec"]["taints"].items()) node.at("spec").at("taints").edit_items() = taints;
  record_owned_keys(node, record, owned);
}

void sync_cordon(Value& node, bool is_draining) {
  if (is_draining && !node["spec"]["unschedulable"].is_true()) {
    node.at("spec").set("unschedulable", true);
    node.at("metadata").at("annotations").set(cordoned_annotation, "true");
  } else if (!is_draining && node.at("metadata").at("annotations").erase(cordoned_annotation)) {
    node.at("spec").erase("unschedulable");
  }
}

std::string kibibytes(Bytes size) { return fmt::format("{}Ki", size / kib); }

}  // namespace

Value node_to_register(const Kubelet& kubelet) {
  Value node = new_object("v1", "Node", "", kubelet.name);
  Value labels = Value::map({{"kubernetes.io/hostname", kubelet.name},
                             {"kubernetes.io/os", "linux"},
                             {"kubernetes.io/arch", "amd64"}});
  for (const auto& [key, value] : kubelet.register_labels) labels.set(key, value);
  Value annotations =
      Value::map({{"volumes.kubernetes.io/controller-managed-attach-detach", "true"}});
  Value spec = Value::map();
  for (const Taint& taint : kubelet.register_taints) spec.at("taints").push(to_value(taint));
  if (kubelet.has_external_cloud_provider) {
    spec.at("taints").push(
        to_value({"node.cloudprovider.kubernetes.io/uninitialized", "true", "NoSchedule"}));
    if (!kubelet.addresses.empty()) {
      annotations.set("alpha.kubernetes.io/provided-node-ip", kubelet.addresses.front().str());
    }
  }
  if (!kubelet.provider_id.empty()) spec.set("providerID", kubelet.provider_id);
  node.at("metadata").set("labels", labels).set("annotations", annotations);
  return node.set("spec", spec);
}

Value node_facts(const Kubelet& kubelet) {
  const Value resources = Value::map({{"cpu", std::to_string(kubelet.cpus)},
                                      {"memory", kibibytes(kubelet.memory)},
                                      {"ephemeral-storage", kibibytes(kubelet.ephemeral_storage)},
                                      {"pods", std::to_string(kubelet.max_pods)}});
  Value addresses;
  if (!kubelet.addresses.empty()) {
    addresses.push(Value::map({{"type", "InternalIP"}, {"address", kubelet.addresses[0].str()}}));
  }
  addresses.push(Value::map({{"type", "Hostname"}, {"address", kubelet.name}}));
  return Value::map({{"capacity", resources},
                     {"allocatable", resources},
                     {"addresses", addresses},
                     {"nodeInfo", Value::map({{"kubeletVersion", kubelet.version},
                                              {"osImage", kubelet.os_image},
                                              {"systemUUID", kubelet.system_uuid},
                                              {"bootID", kubelet.boot_id},
                                              {"operatingSystem", "linux"},
                                              {"architecture", "amd64"}})}});
}

void set_node_conditions(Value& status, bool has_network, Time now) {
  set_condition(status, {"MemoryPressure", "False", "KubeletHasSufficientMemory"}, now);
  set_condition(status, {"DiskPressure", "False", "KubeletHasNoDiskPressure"}, now);
  set_condition(status, {"PIDPressure", "False", "KubeletHasSufficientPID"}, now);
  const Condition ready{"Ready", "True", "KubeletReady", "kubelet is posting ready status"};
  const Condition not_ready{
      "Ready", "False", "KubeletNotReady",
      "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady "
      "message:Network plugin returns error: cni plugin not initialized"};
  set_condition(status, has_network ? ready : not_ready, now);
  for (Value& condition : status.at("conditions").edit_items()) {
    condition.set("lastHeartbeatTime", format_time(now));
  }
}

Value with_node_settings(Value node, const Kubelet& kubelet) {
  Labels labels = kubelet.labels;
  if (kubelet.is_control_plane) labels.emplace("node-role.kubernetes.io/control-plane", "");
  sync_entries(node, "labels", labels);
  sync_entries(node, "annotations", kubelet.annotations);
  sync_taints(node, kubelet.taints);
  sync_cordon(node, kubelet.is_draining);
  for (const char* field : {"labels", "annotations"}) {
    if (node["metadata"][field].empty()) node.at("metadata").erase(field);
  }
  return node;
}

}  // namespace slipway::lab::kube
