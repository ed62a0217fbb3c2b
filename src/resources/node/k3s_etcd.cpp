#include "resources/node/k3s_etcd.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::node {
namespace {

/// Both are on a Node for as long as it has a member.
constexpr const char* member_name_annotation = "etcd.k3s.cattle.io/node-name";
constexpr const char* member_address_annotation = "etcd.k3s.cattle.io/node-address";

const Value& voter_condition(const Value& node) {
  static const Value none;
  for (const Value& condition : node["status"]["conditions"].items()) {
    if (condition["type"].text() == "EtcdIsVoter") return condition;
  }
  return none;
}

}  // namespace

bool is_k3s(const Cluster& cluster) {
  return cluster.state().get({"fixed", "distribution"}).text() == "k3s";
}

std::string k3s_member_problem(Cluster& cluster, const Value& node, const std::string& address) {
  const Value& condition = voter_condition(node);
  if (condition.is_null()) return "has not been reported on yet";
  if (condition["reason"].text() == "MemberIsLearner") return "is still a learner";
  if (condition["status"].text() != "True")
    return fmt::format("is no healthy voter ({})", printable(condition["message"].text()));
  try {
    cluster.kube_at(fmt::format("https://{}:6443", address))->require_ready();
    return {};
  } catch (const Error& error) {
    return fmt::format("does not answer ({})", error.what());
  }
}

EtcdView observe_k3s_etcd(Cluster& cluster) {
  EtcdView view;
  // A list is read from etcd's quorum, so it fails without one.
  for (const Value& node : cluster.kube().list(
           "/api/v1/nodes", {{"labelSelector", "node-role.kubernetes.io/etcd=true"}})) {
    const Value& annotations = node["metadata"]["annotations"];
    const std::string& reason = voter_condition(node)["reason"].text();
    if (!annotations.contains(member_name_annotation) || reason == "NotAMember") continue;
    Member& member = view.members.emplace_back();
    member.name = node["metadata"]["name"].text();
    member.address = annotations[member_address_annotation].text();
    member.is_learner = reason == "MemberIsLearner";
    member.problem = k3s_member_problem(cluster, node, member.address);
  }
  return view;
}

std::optional<std::string> leave_k3s_etcd(Cluster& cluster, const std::string& node) {
  // Once removed, the first server restarts into a new, empty cluster with the same CA.
  cluster.set_control_plane(node, false);
  const EtcdView view = observe_k3s_etcd(cluster);
  const Member* member = view.find(node, "");
  if (member == nullptr) return std::nullopt;
  if (!view.keeps_quorum_without(*member))
    return view.problem_besides(member).value_or("it is etcd's only member");
  if (auto problem = view.problem_besides(member); problem && member->is_healthy()) return problem;
  Value request;
  request.at("metadata").at("annotations").set("etcd.k3s.cattle.io/remove", "true");
  cluster.state().fence();
  cluster.kube().patch(kube::node_path(node), request);
  return "k3s still lists it";
}

}  // namespace slipway::node
