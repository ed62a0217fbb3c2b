#include "lab/k3s/controllers.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::lab::k3s {
namespace {

using kube::annotation_of;
using kube::name_of;
using kube::Ref;

constexpr const char* name_key = "etcd.k3s.cattle.io/node-name";
constexpr const char* address_key = "etcd.k3s.cattle.io/node-address";
constexpr const char* remove_key = "etcd.k3s.cattle.io/remove";
constexpr const char* removed_key = "etcd.k3s.cattle.io/removed-node-name";

constexpr std::string_view plan_definition = R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: plans.upgrade.cattle.io}
spec:
  group: upgrade.cattle.io
  scope: Namespaced
  names: {kind: Plan, plural: plans, singular: plan, listKind: PlanList}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
)";

const Value& container_of(const Value& pod) { return pod["spec"]["containers"][0]; }

std::string variable_of(const Value& pod, const std::string& name) {
  for (const Value& entry : container_of(pod)["env"].items()) {
    if (entry["name"].text() == name) return entry["value"].text();
  }
  return {};
}

bool runs_image(const Value& pod, std::string_view image) {
  return contains(container_of(pod)["image"].text(), image) && kube::is_ready(pod) &&
         !kube::is_terminating(pod);
}

/// Whether a ClusterRoleBinding lets the account update that resource.
bool may_update(kube::Api& api, const std::string& ns, const std::string& account,
                const std::string& resource) {
  const std::string rbac = "rbac.authorization.k8s.io/v1";
  for (const Value& binding : api.list({rbac, "ClusterRoleBinding"})) {
    const bool is_subject = std::ranges::any_of(binding["subjects"].items(), [&](const Value& one) {
      return one["name"].text() == account && one["namespace"].text() == ns;
    });
    if (!is_subject) continue;
    const std::string& name = binding["roleRef"]["name"].text();
    if (name == "cluster-admin") return true;
    const Value role = api.get({rbac, "ClusterRole", "", name}).value_or(Value());
    for (const Value& rule : role["rules"].items()) {
      if (is_one_of(resource, rule["resources"].to_strings()) &&
          is_one_of("update", rule["verbs"].to_strings())) {
        return true;
      }
    }
  }
  return false;
}

bool may_update(kube::Api& api, const Value& pod, const std::string& resource) {
  return may_update(api, kube::namespace_of(pod), pod["spec"]["serviceAccountName"].text(),
                    resource);
}

bool could_hold_vip(const Value& pod, const Board& board) {
  const auto added = container_of(pod)["securityContext"]["capabilities"]["add"].to_strings();
  const bool reaches_api =
      board.has_kube_proxy || variable_of(pod, "KUBERNETES_SERVICE_HOST") == "127.0.0.1";
  return pod["spec"]["hostNetwork"].is_true() && is_one_of("NET_ADMIN", added) &&
         is_one_of("NET_RAW", added) && container_of(pod)["args"][0].text() == "manager" &&
         variable_of(pod, "cp_enable") == "true" && variable_of(pod, "vip_arp") == "true" &&
         is_one_of(variable_of(pod, "vip_interface"), {"", "eth0"}) && reaches_api;
}

kube::Condition voter_condition(const Member* member) {
  const std::string type = "EtcdIsVoter";
  if (member == nullptr)
    return {type, "False", "NotAMember", "Node is not a member of the etcd cluster"};
  if (!member->is_up) return {type, "False", "Unhealthy", "failed to check etcd member status"};
  if (!member->is_learner)
    return {type, "True", "MemberNotLearner", "Node is a voting member of the etcd cluster"};
  return {type, "False", "MemberIsLearner",
          "Node has not been promoted to voting member of the etcd cluster"};
}

bool tolerates_all(const Value& plan, const Value& node) {
  return std::ranges::all_of(node["spec"]["taints"].items(), [&](const Value& taint) {
    return taint["key"].text() == "node.kubernetes.io/unschedulable" ||
           std::ranges::any_of(plan["spec"]["tolerations"].items(), [&](const Value& toleration) {
             return !toleration.contains("key") || toleration["key"] == taint["key"];
           });
  });
}

class Controllers final : public kube::Controller {
 public:
  explicit Controllers(std::shared_ptr<Boards> boards) : boards_(std::move(boards)) {}

  void reconcile(const kube::ControllerContext& context) override {
    std::string key;
    Board board;
    {
      const std::lock_guard lock(boards_->mutex);
      for (const std::string& name : context.config.sans) {
        if (boards_->by_name.contains(name)) board = boards_->by_name.at(key = name);
      }
    }
    if (key.empty()) return;
    board.to_remove.clear();
    board.deleted_nodes.clear();
    const std::vector<Value> nodes = context.api.list({"v1", "Node"});
    note_deletions(nodes, board);
    for (const Value& node : nodes) report_member(context, node, board);
    find_vip_candidates(context.api, board);
    find_upgrades(context.api, nodes, board);

    const std::lock_guard lock(boards_->mutex);
    Board& shared = boards_->by_name[key];
    shared.to_remove.merge(board.to_remove);
    shared.deleted_nodes.merge(board.deleted_nodes);
    shared.vip_candidates = board.vip_candidates;
    shared.upgrades = board.upgrades;
  }

 private:
  void note_deletions(const std::vector<Value>& nodes, Board& board) {
    std::map<std::string, std::string> present;
    for (const Value& node : nodes) present[name_of(node)] = annotation_of(node, name_key);
    for (const auto& [node, member] : member_names_) {
      if (present.contains(node)) continue;
      board.deleted_nodes.insert(node);
      board.to_remove.insert(member);
    }
    member_names_ = present;
  }

  static void report_member(const kube::ControllerContext& context, const Value& node,
                            Board& board) {
    if (!node["metadata"]["labels"].contains("node-role.kubernetes.io/etcd")) return;
    const auto found = board.members.find(name_of(node));
    const Member* member = found != board.members.end() ? &found->second : nullptr;
    const std::string& known = annotation_of(node, name_key);
    const bool is_asked = annotation_of(node, remove_key) == "true";
    Value patch;
    Value& annotations = patch.at("metadata").at("annotations");
    if (member != nullptr && known != member->name) {
      annotations.set(name_key, member->name).set(address_key, member->address.str());
      if (is_asked) annotations.set(remove_key, "false").set(removed_key, nullptr);
    } else if (is_asked && member != nullptr) {
      board.to_remove.insert(member->name);
    } else if (is_asked && !known.empty()) {
      annotations.set(removed_key, known).set(name_key, nullptr).set(address_key, nullptr);
    }
    if (!annotations.is_null()) context.api.patch(Ref::of(node), patch);

    const kube::Condition condition = voter_condition(member);
    if (kube::condition_of(node, condition.type)["reason"].text() == condition.reason) return;
    Value status = Value::map({{"conditions", node["status"]["conditions"]}});
    kube::set_condition(status, condition, context.clock.now());
    context.api.patch_status(Ref::of(node), status);
  }

  static void find_vip_candidates(kube::Api& api, Board& board) {
    const auto before = std::exchange(board.vip_candidates, {});
    for (const Value& pod : api.list({"v1", "Pod", "kube-system"})) {
      const auto address = Ipv4::parse(variable_of(pod, "address"));
      const std::string& node = pod["spec"]["nodeName"].text();
      if (runs_image(pod, "/kube-vip:") && address && could_hold_vip(pod, board) &&
          (before.contains(node) || may_update(api, pod, "leases"))) {
        board.vip_candidates[node] = *address;
      }
    }
  }

  static void find_upgrades(kube::Api& api, const std::vector<Value>& nodes, Board& board) {
    board.upgrades.clear();
    for (const Value& pod : api.list({"v1", "Pod"}, {.labels = "upgrade.cattle.io/controller"})) {
      const std::string ns = variable_of(pod, "SYSTEM_UPGRADE_CONTROLLER_NAMESPACE");
      if (!runs_image(pod, "rancher/system-upgrade-controller:") || ns.empty() ||
          variable_of(pod, "SYSTEM_UPGRADE_CONTROLLER_NAME").empty() ||
          !may_update(api, pod, "customresourcedefinitions")) {
        continue;
      }
      if (!api.knows("upgrade.cattle.io/v1", "Plan")) {
        api.apply(parse_yaml(plan_definition), "system-upgrade-controller");
        continue;
      }
      for (const Value& plan : api.list({"upgrade.cattle.io/v1", "Plan", ns}))
        select_nodes(api, plan, nodes, board);
    }
  }

  static void select_nodes(kube::Api& api, const Value& plan, const std::vector<Value>& nodes,
                           Board& board) {
    const Value& spec = plan["spec"];
    if (!spec["upgrade"]["image"].text().ends_with("rancher/k3s-upgrade") ||
        spec["concurrency"].to_int().value_or(0) < 1 ||
        !api.get({"v1", "ServiceAccount", kube::namespace_of(plan),
                  spec["serviceAccountName"].text()})) {
      return;
    }
    for (const Value& node : nodes) {
      const auto has_label = [&](const Value::Entry& label) {
        return node["metadata"]["labels"][label.key] == label.value;
      };
      if (std::ranges::all_of(spec["nodeSelector"]["matchLabels"].entries(), has_label) &&
          tolerates_all(plan, node)) {
        board.upgrades[name_of(node)] = spec["version"].text();
      }
    }
  }

  std::shared_ptr<Boards> boards_;
  /// Every Node of the last pass, with its member's name if it had one.
  std::map<std::string, std::string> member_names_;
};

}  // namespace

kube::ControllerFactory make_controllers(std::shared_ptr<Boards> boards) {
  return [boards = std::move(boards)] { return std::make_unique<Controllers>(boards); };
}

}  // namespace slipway::lab::k3s
