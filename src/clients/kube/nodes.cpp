#include "clients/kube/nodes.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace slipway::kube {
namespace {

Node read_node(const Value& object) {
  const Value& metadata = object["metadata"];
  const Value& info = object["status"]["nodeInfo"];
  Node node{.name = metadata["name"].text(),
            .uid = metadata["uid"].text(),
            .resource_version = metadata["resourceVersion"].text(),
            .why_not_ready = "the kubelet has reported nothing",
            .is_cordoned = object["spec"]["unschedulable"].is_true(),
            .machine_uuid = to_lower(info["systemUUID"].text()),
            .boot_id = info["bootID"].text(),
            .kubelet_version = info["kubeletVersion"].text(),
            .labels = metadata["labels"],
            .taints = object["spec"]["taints"]};
  for (const Value& condition : object["status"]["conditions"].items()) {
    if (condition["type"].text() != "Ready") continue;
    node.is_ready = condition["status"].text() == "True";
    node.why_not_ready = node.is_ready ? "" : printable(condition["message"].text());
  }
  return node;
}

bool stays_through_drain(const Value& pod) {
  const Value& metadata = pod["metadata"];
  return metadata["annotations"].contains("kubernetes.io/config.mirror") ||
         is_one_of(pod["status"]["phase"].text(), {"Succeeded", "Failed"}) ||
         std::ranges::any_of(metadata["ownerReferences"].items(), [](const Value& owner) {
           return owner["kind"].text() == "DaemonSet";
         });
}

/// Why the pod is still there, or nullopt if it is gone.
std::optional<std::string> evict(Client& client, const Value& metadata) {
  if (metadata.contains("deletionTimestamp")) return "is stopping";
  const Value eviction = Value::map(
      {{"apiVersion", "policy/v1"},
       {"kind", "Eviction"},
       {"metadata",
        Value::map({{"name", metadata["name"]}, {"namespace", metadata["namespace"]}})}});
  try {
    client.create(fmt::format("/api/v1/namespaces/{}/pods/{}/eviction",
                              percent_encode(metadata["namespace"].text()),
                              percent_encode(metadata["name"].text())),
                  eviction);
    return "is stopping";
  } catch (const StatusError& error) {
    if (error.status() == 404 && error.body()["kind"].text() == "Status") return std::nullopt;
    if (error.status() != 429) throw;
    const Value& cause = error.body()["details"]["causes"][0]["message"];
    return fmt::format("is held back ({})",
                       printable(cause.is_null() ? error.body()["message"].text() : cause.text()));
  }
}

}  // namespace

std::string node_path(const std::string& name) { return "/api/v1/nodes/" + percent_encode(name); }

std::optional<Node> get_node(Client& client, const std::string& name) {
  const auto object = client.get(node_path(name));
  return object ? std::optional(read_node(*object)) : std::nullopt;
}

std::map<std::string, Node> list_nodes(Client& client) {
  std::map<std::string, Node> nodes;
  for (const Value& object : client.list("/api/v1/nodes")) {
    nodes[object["metadata"]["name"].text()] = read_node(object);
  }
  return nodes;
}

void set_cordoned(Client& client, const std::string& name, bool cordoned) {
  Value changes;
  changes.at("spec").set("unschedulable", cordoned ? Value(true) : Value());
  client.patch(node_path(name), changes);
}

std::vector<std::string> evict_pods(Client& client, const std::string& node) {
  std::vector<std::string> remaining;
  for (const Value& pod :
       client.list("/api/v1/pods", {{"fieldSelector", "spec.nodeName=" + node}})) {
    if (stays_through_drain(pod)) continue;
    const Value& metadata = pod["metadata"];
    if (const auto why = evict(client, metadata)) {
      remaining.push_back(
          fmt::format("pod {}/{} {}", metadata["namespace"].text(), metadata["name"].text(), *why));
    }
  }
  return remaining;
}

}  // namespace slipway::kube
