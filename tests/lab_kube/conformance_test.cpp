#include "tests/lab_kube/conformance.hpp"

#include <algorithm>

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::lab::kube {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* role = "node-role.kubernetes.io/control-plane";
constexpr const char* uninitialized = "node.cloudprovider.kubernetes.io/uninitialized";

/// Initialises each node, as a cloud controller would.
class CloudController final : public Controller {
  void reconcile(const ControllerContext& context) override {
    for (Value& node : context.api.list({"v1", "Node"})) {
      const auto is_mine = [](const Value& taint) { return taint["key"].text() == uninitialized; };
      if (std::erase_if(node.at("spec").at("taints").edit_items(), is_mine) == 0) continue;
      node.at("spec").set("providerID", "lab://" + name_of(node));
      context.api.update(node);
    }
  }
};

class Conformance : public testing::TestWithParam<Flavour> {
 protected:
  Value node(const std::string& name) {
    return api.get({"v1", "Node", "", name}).value_or(Value());
  }

  std::vector<std::string> taints(const std::string& name) {
    const Value object = node(name);
    std::vector<std::string> keys;
    for (const Value& taint : object["spec"]["taints"].items()) keys.push_back(taint["key"].text());
    return keys;
  }

  std::vector<Value> pods(const std::string& app, const std::string& on = {}) {
    return api.list({"v1", "Pod"}, {"app=" + app, on.empty() ? "" : "spec.nodeName=" + on});
  }

  bool runs(const std::string& app, int count, const std::string& on = {}) {
    return bed.eventually([&] {
      const std::vector<Value> found = pods(app, on);
      return std::ssize(found) == count && std::ranges::all_of(found, [](const Value& pod) {
               return is_ready(pod) && !is_terminating(pod);
             });
    });
  }

  bool has_problem(const std::string& name, const std::string& text) {
    return bed.eventually(
        [&] { return cluster->node(name).problem.find(text) != std::string::npos; });
  }

  void cordon(const std::string& name, bool is_cordoned) {
    api.patch({"v1", "Node", "", name},
              Value::map({{"spec", Value::map({{"unschedulable", is_cordoned}})}}));
  }

  void declare() { cluster->run_kubelets(kubelets); }

  void start();
  void check_nodes_wait_for_a_network();
  void check_node_restriction();
  void check_scheduling();
  void check_workloads();
  void check_eviction();
  void check_own_drain();
  void check_silence();
  void check_addresses();
  void check_restore();

  Testbed bed{GetParam()};
  Api api = bed.admin(bed.address(1));
  std::shared_ptr<Cluster> cluster;
  std::vector<Kubelet> kubelets = {bed.kubelet("cp", 1), bed.kubelet("w1", 11),
                                   bed.kubelet("w2", 12)};
  const Ipv4 vip = bed.address(100);
  const Ref budget{"policy/v1", "PodDisruptionBudget", "default", "web"};
};

void Conformance::start() {
  kubelets[0].is_control_plane = true;
  kubelets[0].taints = {{role, "", "NoSchedule"}};
  kubelets[0].static_pods = {parse_yaml(R"(
    metadata: {name: kube-apiserver, namespace: kube-system, labels: {app: apiserver}}
    spec: {hostNetwork: true, containers: [{name: main, image: "kube-apiserver:v1"}]})")};
  kubelets[1].labels = {{"example.com/disk", "ssd"}};
  kubelets[2].has_external_cloud_provider = true;
  for (Kubelet& kubelet : kubelets) kubelet.has_builtin_cni = false;

  bed.backend->add_controller([] { return std::make_unique<CloudController>(); });
  cluster = bed.backend->create(bed.config);
  cluster->set_manifests(
      {new_object("v1", "ConfigMap", "boot", "once"), new_object("v1", "Namespace", "", "boot")});
  declare();
  EXPECT_FALSE(cluster->is_ready());
  cluster->serve_at({bed.address(1)});
  ASSERT_TRUE(bed.eventually([&] { return cluster->is_ready() || !cluster->problem().empty(); }));
  ASSERT_TRUE(bed.answers(bed.address(1))) << cluster->problem();
  EXPECT_TRUE(bed.eventually([&] { return api.remove({"v1", "ConfigMap", "boot", "once"}); }));
}

void Conformance::check_nodes_wait_for_a_network() {
  ASSERT_TRUE(bed.eventually([&] { return cluster->node("w2").is_registered; }));
  const Value worker = node("w1");
  EXPECT_EQ(condition_of(worker, "Ready")["status"].text(), "False");
  EXPECT_EQ(worker["status"]["addresses"][0]["address"].text(), bed.address(11).str());
  EXPECT_EQ(worker["status"]["nodeInfo"]["bootID"].text(), kubelets[1].boot_id);
  EXPECT_EQ(worker["status"]["capacity"]["cpu"].text(), "2");
  EXPECT_THAT(taints("w1"), testing::Contains("node.kubernetes.io/not-ready"));

  Value cni =
      workload("DaemonSet", "cni", "{hostNetwork: true, tolerations: [{operator: Exists}]}");
  cni.at("metadata").set("namespace", "kube-system");
  cni.at("spec").at("template").at("metadata").at("annotations").set(cni_annotation, "true");
  api.apply(cni, "test");
  ASSERT_TRUE(bed.eventually([&] {
    return api.get(Ref::of(cni)).value()["status"]["numberReady"].to_int() == 3 &&
           taints("w1").empty() && taints("w2").empty() && taints("cp").size() == 1;
  }));
  EXPECT_TRUE(bed.eventually([&] { return cluster->node("w1").is_ready; }));
  EXPECT_THAT(taints("cp"), ElementsAre(role));
  EXPECT_TRUE(node("cp")["metadata"]["labels"].contains(role));
  EXPECT_EQ(node("w2")["spec"]["providerID"].text(), "lab://w2");

  kubelets[0]
      .static_pods[0]
      .at("spec")
      .at("containers")
      .edit_items()[0]
      .set("image", "kube-apiserver:v2");
  declare();
  EXPECT_TRUE(bed.eventually([&] {
    const Value pod = api.get({"v1", "Pod", "kube-system", "kube-apiserver-cp"}).value_or(Value());
    return is_ready(pod) && pod["spec"]["containers"][0]["image"].text() == "kube-apiserver:v2";
  }));
}

void Conformance::check_node_restriction() {
  Kubelet& worker = kubelets[2];
  worker.labels = {{"node-role.kubernetes.io/worker", ""}, {"example.com/allowed", "yes"}};
  declare();
  EXPECT_TRUE(has_problem("w2", R"(nodes "w2" is forbidden: is not allowed to modify labels: )"
                                "node-role.kubernetes.io/worker"));
  EXPECT_FALSE(node("w2")["metadata"]["labels"].contains("example.com/allowed"));

  worker.labels = {};
  worker.taints = {{"dedicated", "db", "NoSchedule"}};
  declare();
  EXPECT_TRUE(has_problem("w2", R"(node "w2" is not allowed to modify taints)"));
  worker.taints = {};

  kubelets.push_back(bed.kubelet("w3", 13));
  kubelets.back().register_labels = {{role, ""}};
  declare();
  EXPECT_TRUE(has_problem("w3", "is not allowed to set the following labels"));
  EXPECT_TRUE(node("w3").is_null());
  kubelets.pop_back();
  declare();
}

void Conformance::check_scheduling() {
  api.apply(workload("Deployment", "picky", "nodeSelector: {example.com/disk: ssd}"), "test");
  api.apply(workload("DaemonSet", "agent"), "test");
  api.apply(workload("Deployment", "homeless", "nodeSelector: {example.com/disk: tape}"), "test");
  const Ref refused =
      Ref::of(api.apply(workload("Deployment", "refused", "hostPID: true"), "test"));
  Value stuck = workload("Deployment", "stuck");
  stuck.at("spec")
      .at("template")
      .at("metadata")
      .at("annotations")
      .set(waiting_annotation, "ErrImagePull");
  api.apply(stuck, "test");

  EXPECT_TRUE(runs("picky", 1, "w1"));
  EXPECT_TRUE(runs("agent", 2));
  EXPECT_THAT(pods("agent", "cp"), IsEmpty());
  Value found;
  const auto finds = [&](const std::string& app, const std::function<Value(const Value&)>& pick) {
    return bed.eventually([&] {
      for (const Value& pod : pods(app)) found = pick(pod);
      return !found.is_null();
    });
  };
  EXPECT_TRUE(
      finds("homeless", [](const Value& pod) { return condition_of(pod, "PodScheduled"); }));
  EXPECT_THAT(std::exchange(found, {})["message"].text(),
              testing::AllOf(HasSubstr("0/3 nodes are available"), HasSubstr("untolerated taint"),
                             HasSubstr("2 node(s) didn't match Pod's node affinity/selector")));
  EXPECT_TRUE(
      finds("stuck", [](const Value& pod) { return pod["status"]["containerStatuses"][0]; }));
  EXPECT_EQ(found["state"]["waiting"]["reason"].text(), "ErrImagePull");
  EXPECT_TRUE(bed.eventually([&] {
    found = condition_of(api.get(refused).value(), "ReplicaFailure");
    return !found.is_null();
  }));
  EXPECT_THAT(found["message"].text(), HasSubstr("violates PodSecurity"));

  for (const char* name : {"picky", "homeless", "refused", "stuck"}) {
    api.remove({"apps/v1", "Deployment", "default", name});
  }
  EXPECT_TRUE(runs("picky", 0));
}

void Conformance::check_workloads() {
  for (const std::string kind : {"Deployment", "StatefulSet", "DaemonSet"}) {
    SCOPED_TRACE(kind);
    const bool is_daemon = kind == "DaemonSet";
    const std::string app = to_lower(kind);
    api.apply(workload(kind, app), "test");
    EXPECT_TRUE(runs(app, is_daemon ? 2 : 1));
    const Ref ref =
        Ref::of(api.apply(workload(kind, app, "containers: [{name: main, image: next}]"), "test"));
    EXPECT_TRUE(bed.eventually([&] {
      const Value status = api.get(ref).value()["status"];
      const Value& updated = status[is_daemon ? "updatedNumberScheduled" : "updatedReplicas"];
      return status["observedGeneration"].to_int() == 2 &&
             updated.to_int() == (is_daemon ? 2 : 1) &&
             updated == status[is_daemon ? "numberAvailable" : "availableReplicas"] &&
             std::ranges::all_of(pods(app), [](const Value& pod) {
               return pod["spec"]["containers"][0]["image"].text() == "next";
             });
    }));
    api.remove(ref);
  }
  Value job = workload("Job", "job", "restartPolicy: Never").set("apiVersion", "batch/v1");
  job.at("spec").erase("selector");
  api.create(job);
  EXPECT_TRUE(bed.eventually(
      [&] { return !condition_of(api.get(Ref::of(job)).value(), "Complete").is_null(); }));
  EXPECT_TRUE(bed.eventually([&] { return !api.get({"v1", "Namespace", "", "shop"}); }));
}

void Conformance::check_eviction() {
  cordon("w2", true);
  ASSERT_TRUE(bed.eventually([&] { return !taints("w2").empty(); }));
  EXPECT_THAT(taints("w2"), ElementsAre("node.kubernetes.io/unschedulable"));
  Value web = workload("Deployment", "web");
  web.at("spec").set("replicas", 2);
  api.apply(web, "test");
  api.apply(
      new_object(budget.api_version, budget.kind, budget.ns, budget.name)
          .set("spec", parse_yaml("{maxUnavailable: 1, selector: {matchLabels: {app: web}}}")),
      "test");
  ASSERT_TRUE(runs("web", 2, "w1"));
  const auto allows_one = [&] {
    return api.get(budget).value()["status"]["disruptionsAllowed"].to_int() == 1;
  };
  ASSERT_TRUE(bed.eventually(allows_one));

  // With both workers cordoned the first pod has nowhere to go, so the budget holds the second.
  cordon("w1", true);
  ASSERT_TRUE(bed.eventually([&] { return !taints("w1").empty(); }));
  const std::vector<Value> before = pods("web");
  api.evict("default", name_of(before[0]));
  ASSERT_TRUE(runs("web", 1, "w1"));
  const std::string second = name_of(before[1]);
  const ApiRequest eviction{"POST",
                            "/api/v1/namespaces/default/pods/" + second + "/eviction",
                            {},
                            new_object("policy/v1", "Eviction", "default", second)};
  ASSERT_TRUE(bed.eventually(
      [&] { return api.get(budget).value()["status"]["currentHealthy"].to_int() == 1; }));
  const ApiReply blocked = api.send(eviction);
  EXPECT_EQ(blocked.status, 429);
  EXPECT_EQ(blocked.body["message"].text(),
            "Cannot evict pod as it would violate the pod's disruption budget.");
  EXPECT_EQ(blocked.body["details"]["causes"][0]["message"].text(),
            "The disruption budget web needs 1 healthy pods and has 1 currently");

  cordon("w2", false);
  EXPECT_TRUE(bed.eventually([&] { return api.send(eviction).status == 201; }));
  EXPECT_TRUE(runs("web", 2, "w2"));
  EXPECT_TRUE(runs("web", 0, "w1"));
  EXPECT_EQ(api.send(eviction).status, 404);
}

void Conformance::check_own_drain() {
  kubelets[2].is_draining = true;
  declare();
  EXPECT_TRUE(has_problem("w2", "disruption budget"));
  EXPECT_TRUE(cluster->node("w2").is_cordoned);
  EXPECT_FALSE(cluster->node("w2").is_drained);

  cordon("w1", false);
  ASSERT_TRUE(bed.eventually([&] { return cluster->node("w2").is_drained; }));
  EXPECT_TRUE(runs("web", 2, "w1"));
  EXPECT_TRUE(runs("agent", 1, "w2"));

  kubelets[2].is_draining = false;
  kubelets[2].boot_id = "second-boot";
  declare();
  EXPECT_TRUE(bed.eventually(
      [&] { return node("w2")["status"]["nodeInfo"]["bootID"].text() == "second-boot"; }));
  EXPECT_FALSE(node("w2")["spec"].contains("unschedulable"));
}

void Conformance::check_silence() {
  cluster->run_kubelets({kubelets[0], kubelets[1]});
  const Value stranded = pods("agent", "w2").at(0);
  ASSERT_TRUE(
      bed.eventually([&] { return !cluster->node("w2").is_registered && !is_ready(node("w2")); }));
  EXPECT_EQ(condition_of(node("w2"), "Ready")["status"].text(), "Unknown");
  EXPECT_TRUE(is_ready(node("w1")));
  api.remove(Ref::of(stranded));
  EXPECT_TRUE(bed.eventually(
      [&] { return std::ranges::count(taints("w2"), "node.kubernetes.io/unreachable") > 0; }));
  EXPECT_TRUE(is_terminating(api.get(Ref::of(stranded)).value()));

  declare();
  EXPECT_TRUE(bed.eventually([&] { return is_ready(node("w2")) && !api.get(Ref::of(stranded)); }));

  api.remove({"v1", "Node", "", "w2"});
  EXPECT_TRUE(has_problem("w2", "not found"));
  EXPECT_TRUE(node("w2").is_null());
}

void Conformance::check_addresses() {
  const Ipv4 late = bed.address(2);
  EXPECT_FALSE(bed.answers(vip));
  cluster->serve_at({bed.address(1), vip});
  EXPECT_TRUE(bed.eventually([&] { return bed.answers(vip); }));
  cluster->serve_at({late, vip});
  EXPECT_TRUE(bed.eventually([&] { return bed.answers(late) && !bed.answers(bed.address(1)); }));
  EXPECT_TRUE(bed.answers(vip));
  cluster->serve_at({});
  EXPECT_FALSE(cluster->is_ready());
  EXPECT_TRUE(bed.eventually([&] { return !bed.answers(vip) && !bed.answers(late); }));
  cluster->serve_at({bed.address(1), vip});
  EXPECT_TRUE(bed.eventually([&] { return bed.answers(bed.address(1)); }));
  EXPECT_FALSE(api.get({"v1", "ConfigMap", "boot", "once"})) << "a manifest was created twice";
}

void Conformance::check_restore() {
  const Value before = api.create(new_object("v1", "ConfigMap", "default", "before"));
  const std::string snapshot = cluster->snapshot();
  const Value after = api.create(new_object("v1", "ConfigMap", "default", "after"));
  EXPECT_TRUE(has_snapshot_checksum(snapshot));
  EXPECT_EQ(snapshot.size() % 512, 32U);

  std::string damaged = snapshot;
  damaged.back() = static_cast<char>(~damaged.back());
  const auto broken = bed.backend->create(bed.config, damaged);
  EXPECT_TRUE(bed.eventually([&] { return !broken->problem().empty(); }));
  EXPECT_THAT(broken->problem(), HasSubstr("cannot restore the snapshot"));

  const auto restored = bed.backend->create(bed.config, snapshot);
  restored->serve_at({bed.address(3)});
  ASSERT_TRUE(bed.eventually([&] { return bed.answers(bed.address(3)); })) << restored->problem();
  Api fork = bed.admin(bed.address(3));
  EXPECT_EQ(fork.get(Ref::of(before)), before);
  EXPECT_FALSE(fork.get(Ref::of(after)));

  Api through_vip = bed.admin(vip);
  EXPECT_TRUE(through_vip.get(Ref::of(after)));
  restored->serve_at({bed.address(3), vip});
  cluster.reset();
  EXPECT_TRUE(bed.eventually([&] { return !bed.answers(bed.address(1)) && bed.answers(vip); }));
  EXPECT_FALSE(through_vip.get(Ref::of(after)));
}

TEST_P(Conformance, BehavesLikeKubernetes) {
  ASSERT_NO_FATAL_FAILURE(start());
  check_objects(bed);
  check_server_side_apply(bed);
  check_errors(bed);
  check_authentication(bed);
  check_custom_resources(bed);
  check_token_review(bed);
  check_unserved_webhook(bed);
  check_claims(bed);
  ASSERT_NO_FATAL_FAILURE(check_nodes_wait_for_a_network());
  check_node_restriction();
  check_scheduling();
  check_workloads();
  ASSERT_NO_FATAL_FAILURE(check_eviction());
  ASSERT_NO_FATAL_FAILURE(check_own_drain());
  ASSERT_NO_FATAL_FAILURE(check_silence());
  check_many_nodes(bed, *cluster);
  check_addresses();
  check_restore();
}

INSTANTIATE_TEST_SUITE_P(Backends, Conformance, testing::Values(Flavour::fake, Flavour::real),
                         [](const auto& each) {
                           return each.param == Flavour::fake ? "fake" : "real";
                         });

}  // namespace
}  // namespace slipway::lab::kube
