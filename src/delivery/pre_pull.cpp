#include "delivery/pre_pull.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "clients/kube/nodes.hpp"
#include "delivery/pod_reasons.hpp"
#include "gitops/objects.hpp"

namespace slipway::delivery {
namespace {

constexpr const char* pods_path = "/api/v1/namespaces/kube-system/pods";
constexpr const char* pod_label = "slipway.dev/pre-pull";

/// A container gets as far as failing to start only once its image is there.
bool has_image(const Value& container) {
  const Value& state = container["state"];
  return state.contains("running") || state.contains("terminated") ||
         is_one_of(state["waiting"]["reason"].text(), {"RunContainerError", "CrashLoopBackOff"});
}

}  // namespace

PrePull::PrePull(state::Document& state, Target& target, std::vector<std::string> nodes,
                 std::vector<std::string> images)
    : InCluster({target.name(), kind, name}, target),
      ledger_(state, address()),
      nodes_(std::move(nodes)),
      images_(std::move(images)) {}

engine::Observation PrePull::observe() {
  diff_ = {};
  lacking_.clear();
  Delivered record = ledger_.read();
  std::map<std::string, kube::Node> live;
  if (target_.exists()) {
    live = kube::list_nodes(target_.kube());
    pods_ = target_.kube().list(pods_path, {{"labelSelector", pod_label}});
    std::erase_if(pods_, [&](const Value& pod) { return !ledger_.owns(pod); });
  }
  for (const std::string& node : nodes_) {
    const Delivered::Pulled& pulled = record.nodes[node];
    const auto is_pulled = [&](const std::string& image) {
      return pulled.uid == live[node].uid && is_one_of(image, pulled.images);
    };
    if (!std::ranges::all_of(images_, is_pulled)) lacking_[node] = live[node].uid;
  }
  if (!lacking_.empty()) {
    propose(engine::Action::create, fmt::format("{} on {}", counted(images_.size(), "image"),
                                                counted(lacking_.size(), "node")));
  }
  return {};
}

engine::Outcome PrePull::act(const engine::ReportTransfer& /*report*/) {
  for (const Value& pod : pods_) {
    const std::string& node = pod["spec"]["nodeName"].text();
    if (!lacking_.contains(node) || pod["metadata"]["name"] != pod_for(node)["metadata"]["name"]) {
      remove_pod(pod);
    }
  }
  std::string seen;
  for (const auto& [node, uid] : lacking_) {
    const std::string why = uid.empty() ? "it has not joined" : pull_on(node);
    if (!why.empty() && (seen.empty() || seen.ends_with("pulling"))) seen = node + ": " + why;
  }
  if (!seen.empty()) {
    return engine::Waiting{"the nodes to pull them", seen, 30min,
                           "check the names in `prePull`, and `mirrors.registries`"};
  }
  if (images_.empty()) ledger_.forget();
  return engine::Done{"pulled"};
}

std::string PrePull::pull_on(const std::string& node) {
  const Value wanted = pod_for(node);
  const auto pod = std::ranges::find_if(pods_, [&](const Value& live) {
    return live["metadata"]["name"] == wanted["metadata"]["name"];
  });
  Delivered record = ledger_.read();
  if (pod == pods_.end()) {
    ledger_.write(record);
    target_.kube().create(pods_path, wanted);
    return "pulling";
  }
  const std::vector<Value>& containers = (*pod)["status"]["containerStatuses"].items();
  if (containers.size() == images_.size() && std::ranges::all_of(containers, has_image)) {
    record.nodes[node] = {lacking_.at(node), images_};
    ledger_.write(record);
    remove_pod(*pod);
    return "";
  }
  // The kubelet has turned it away, and only a new one is tried again.
  if ((*pod)["status"]["phase"].text() == "Failed") remove_pod(*pod);
  // That the other containers have failed to start is no news.
  Value pulling = *pod;
  std::erase_if(pulling.at("status").at("containerStatuses").edit_items(), has_image);
  const std::string reason = reason_of_pod(target_.kube(), pulling);
  return reason.empty() ? "pulling" : reason;
}

Value PrePull::pod_for(const std::string& node) const {
  const std::string digest = sha256_hex(lacking_.at(node) + join(images_, " ")).substr(0, 8);
  Value pod =
      gitops::make_object("v1", "Pod", fmt::format("pre-pull-{}-{}", node, digest), "kube-system");
  pod.at("metadata").at("labels").set(pod_label, "true");
  pod.at("metadata").at("annotations").set(owner_key, ledger_.mark());
  Value& spec = pod.at("spec");
  spec.set("nodeName", node)
      .set("restartPolicy", "Never")
      .set("automountServiceAccountToken", false)
      .set("terminationGracePeriodSeconds", 0)
      .set("tolerations", Value::list({Value::map({{"operator", "Exists"}})}));
  for (const std::string& image : images_) {
    Value& containers = spec.at("containers");
    containers.push(Value::map({{"name", fmt::format("image-{}", containers.size() + 1)},
                                {"image", image},
                                {"command", Value::list({"/slipway-runs-nothing"})}}));
  }
  return pod;
}

void PrePull::remove_pod(const Value& live) {
  target_.kube().remove(fmt::format("{}/{}", pods_path, live["metadata"]["name"].text()),
                        live["metadata"]["uid"].text());
}

}  // namespace slipway::delivery
