#include "base/encoding.hpp"
#include "base/text.hpp"
#include "tests/k3s/support.hpp"

namespace slipway::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using testing::UnorderedElementsAre;

class K3sDayTwo : public testing::Test {
 protected:
  void create(int servers, int agents) {
    world_.rewrite(k3s_fleet(servers, agents));
    ASSERT_TRUE(world_.converges());
    world_.site().clear_outages();
    world_.site().clear_calls();
  }

  void expect_one_etcd_that_kept_quorum() {
    const lab::talos::ClusterRecord record = world_.site().record("k");
    EXPECT_EQ(record.bootstraps, 1);
    EXPECT_FALSE(record.has_lost_quorum);
    EXPECT_LE(record.most_control_planes_down, 1);
    for (const Value& node : world_.kube("k").list({"v1", "Node"}))
      EXPECT_FALSE(node["spec"]["unschedulable"].is_true()) << node["metadata"]["name"];
  }

  std::string uuid_of(const std::string& node) {
    return world_.proxmox().find_vm(node).value().config.at("smbios1");
  }

  World world_{k3s_fleet(3, 3)};
};

TEST_F(K3sDayTwo, GrowsAndShrinks) {
  create(1, 1);
  world_.rewrite(k3s_fleet(3, 3));
  ASSERT_TRUE(world_.converges());
  EXPECT_EQ(k3s_versions(world_).size(), 6U);
  world_.rewrite(k3s_fleet(1, 1));
  ASSERT_TRUE(world_.converges());
  EXPECT_EQ(k3s_versions(world_).size(), 2U);
  expect_one_etcd_that_kept_quorum();
}

TEST_F(K3sDayTwo, ResizesOneAtATimeAndNodesKeepTheirAddressesWithoutTheIso) {
  create(3, 1);
  world_.edit("memory: 4Gi", "memory: 6Gi");
  world_.edit("memory: 8Gi", "memory: 8Gi, cores: 4");
  ASSERT_TRUE(world_.converges());
  for (const lab::talos::NodeView& node : world_.site().nodes()) {
    EXPECT_EQ(node.boots, 2) << node.hostname;
    EXPECT_TRUE(node.is_ready) << node.hostname;
  }
  expect_one_etcd_that_kept_quorum();
  ASSERT_TRUE(world_.run({"reboot", "k-cp-2", "--yes"}).is(0));
  EXPECT_EQ(world_.site().find_node("k-cp-2")->boots, 3);
  EXPECT_TRUE(world_.plans_nothing());
}

TEST_F(K3sDayTwo, TheFirstServersSuccessorJoinsInsteadOfStartingOver) {
  create(3, 1);
  const std::string before = uuid_of("k-cp-1");
  ASSERT_TRUE(world_.run({"replace", "k-cp-1", "--yes"}).is(0));
  EXPECT_NE(uuid_of("k-cp-1"), before);
  EXPECT_FALSE(k3s_config_on(world_, "k-cp-1").contains("cluster-init"));
  EXPECT_TRUE(world_.plans_nothing());
  EXPECT_THAT(first_boot_isos(world_), IsEmpty());
  expect_one_etcd_that_kept_quorum();
}

TEST_F(K3sDayTwo, ASoleServerIsReplacedThroughAStandIn) {
  create(1, 1);
  world_.kube("k").create(Value::map(
      {{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", Value::map({{"name", "kept"}})}}));
  ASSERT_TRUE(world_.run({"replace", "k-cp-1", "--yes"}).is(0));
  world_.pass(1min);
  EXPECT_TRUE(world_.kube("k").get({"v1", "Namespace", "", "kept"}));
  EXPECT_EQ(k3s_versions(world_).size(), 2U);
  EXPECT_TRUE(world_.plans_nothing());
  expect_one_etcd_that_kept_quorum();
}

TEST_F(K3sDayTwo, ARemovalThatIsCutShortIsNotFooledByTheRemovedServer) {
  create(3, 0);
  world_.on_http = [&](const HttpRequest& request) {
    if (contains(request.body, "cattle.io/remove")) world_.is_stopping = true;
    return world_.site().send(request);
  };
  EXPECT_NE(world_.run({"replace", "k-cp-1", "--yes"}).status, 0);
  world_.on_http = {};
  world_.pass(1min);
  ASSERT_EQ(world_.site().record("k").bootstraps, 2) << "k3s starts it anew with cluster-init";
  ASSERT_TRUE(world_.converges());
  for (const lab::talos::NodeView& node : world_.site().nodes()) EXPECT_EQ(node.etcd_cluster, 1);
}

TEST_F(K3sDayTwo, MendsADeletedServerAndAStoppedCluster) {
  create(3, 1);
  world_.fault({"stop", "k-cp-1"});
  const lab::proxmox::VmView vm = world_.proxmox().find_vm("k-cp-1").value();
  world_.proxmox().administer("DELETE", "/nodes/" + vm.host + "/qemu/" + std::to_string(vm.vmid));
  ASSERT_TRUE(world_.converges());
  expect_one_etcd_that_kept_quorum();

  for (const char* node : {"k-cp-1", "k-cp-2", "k-cp-3", "k-w-1"}) world_.fault({"stop", node});
  world_.pass(5s);
  ASSERT_TRUE(world_.converges());
  EXPECT_EQ(world_.site().record("k").bootstraps, 1);
}

TEST_F(K3sDayTwo, TouchesNoServerWhileAnotherIsHung) {
  create(3, 0);
  world_.fault({"hang", "k-cp-3"});
  world_.pass(1s);
  EXPECT_TRUE(world_.run({"replace", "k-cp-1", "--yes"}).is(1, {"k-cp-3"}));
  EXPECT_EQ(writes_with(world_, "/status/"), 0U);
  EXPECT_FALSE(world_.site().record("k").has_lost_quorum);
}

TEST_F(K3sDayTwo, AFirstBootSettingReplacesOnlyTheNodesThatReadIt) {
  create(3, 1);
  const std::string agent = uuid_of("k-w-1");
  world_.rewrite(k3s_fleet(3, 1, {"k3s: {config: {etcd-expose-metrics: true}}"}));
  EXPECT_THAT(world_.planned(),
              UnorderedElementsAre("replace vm k-cp-1", "replace vm k-cp-2", "replace vm k-cp-3"));
  ASSERT_TRUE(world_.converges());
  EXPECT_TRUE(k3s_config_on(world_, "k-cp-2")["etcd-expose-metrics"].is_true());
  EXPECT_EQ(uuid_of("k-w-1"), agent);
  expect_one_etcd_that_kept_quorum();

  world_.edit("memory: 8Gi", "memory: 8Gi, labels: {tier: a}");
  EXPECT_THAT(world_.planned(), ElementsAre("update node k-w-1"));
  world_.edit("etcd-expose-metrics: true", "flannel-backend: host-gw");
  EXPECT_TRUE(world_.run({"plan"}).is(1, {"servers to agree on (flannel-backend: host-gw)"}));
}

TEST_F(K3sDayTwo, ARunningClusterNeedsNoTemplateAndARebuiltOneIsCopiedAnew) {
  create(3, 0);
  world_.proxmox().administer("PUT", "/nodes/pve1/qemu/9000/config",
                              {{"smbios1", "uuid=11111111-2222-4333-8444-555555555555"}});
  EXPECT_TRUE(world_.plans_nothing());
  world_.rewrite(k3s_fleet(3, 3));
  ASSERT_TRUE(world_.converges());
  EXPECT_EQ(writes_with(world_, "/clone"), 2U);
  EXPECT_EQ(world_.proxmox().vms().size(), 9U) << "six nodes, the template and two copies";
  world_.proxmox().administer("DELETE", "/nodes/pve1/qemu/9000");
  EXPECT_TRUE(world_.converges());
}

TEST_F(K3sDayTwo, UpgradesServersFirstOneAtATime) {
  create(3, 1);
  world_.edit("v1.33.6", "v1.34.3");
  world_.edit("count: 1", "count: 2");
  Words plans;
  Words with_snapshot;
  world_.on_http = [&](const HttpRequest& request) {
    const std::string path = Url::parse(request.url)->path;
    if (request.method == "PATCH" && contains(path, "/plans/")) {
      plans.push_back(path.substr(path.rfind('/') + 1));
      if (contains(request.body, "k3s etcd-snapshot save")) with_snapshot.push_back(plans.back());
    }
    return world_.site().send(request);
  };
  ASSERT_TRUE(world_.converges());
  EXPECT_THAT(plans, ElementsAre("k-cp-1", "k-cp-2", "k-cp-3", "k-w-1", "k-w-2"));
  EXPECT_THAT(with_snapshot, ElementsAre("k-cp-1"));
  EXPECT_THAT(k3s_versions(world_), Each(Pair(testing::_, "v1.34.3+k3s1")));
  expect_one_etcd_that_kept_quorum();
  world_.pass(1min);
  EXPECT_FALSE(world_.kube("k").get({"v1", "Namespace", "", "slipway-upgrade"}));

  world_.edit("v1.34.3", "v1.36.0");
  EXPECT_TRUE(world_.run({"plan"}).is(1, {"skips a minor version"}));
  world_.edit("v1.36.0", "v1.34.2");
  EXPECT_TRUE(world_.run({"plan"}).is(1, {"cannot be downgraded"}));
}

TEST_F(K3sDayTwo, OldStateCatchesUpWithAnUpgradeAndANewNodesDisks) {
  create(1, 0);
  const std::string state = world_.path(".slipway/k.state");
  const std::string old = read_file(state);
  world_.edit("v1.33.6", "v1.34.3");
  world_.edit("count: 0", "count: 1, disks: {x: {size: 5Gi}, y: {size: 6Gi}}");
  ASSERT_TRUE(world_.converges());
  write_file(state, old);
  remove_path(world_.environment["HOME"] + "/.config/slipway/copies");
  EXPECT_TRUE(destroy_k3s(world_).is(1, {"not in its state", "k-w-1"}));
  ASSERT_TRUE(world_.run({"state", "recover", "--yes"}).is(0));
  EXPECT_TRUE(world_.plans_nothing());
  EXPECT_TRUE(destroy_k3s(world_).is(0));
}

TEST_F(K3sDayTwo, AFailedUpgradeStopsAndCanBeCalledOffOrFinished) {
  create(1, 2);
  world_.edit("v1.33.6", "v1.33.99");
  EXPECT_TRUE(world_.run({"apply", "--yes"}).is(1, {"k-cp-1 to run v1.33.99+k3s1"}));
  world_.edit("v1.33.99", "v1.33.6");
  ASSERT_TRUE(world_.converges());
  expect_one_etcd_that_kept_quorum();

  world_.edit("v1.33.6", "v1.34.3");
  world_.fault({"upgrade-falls-back", "k-w-1"});
  EXPECT_TRUE(world_.run({"apply", "--yes"}).is(1, {"k-w-1 to run v1.34.3+k3s1"}));
  EXPECT_EQ(k3s_versions(world_).at("k-w-2"), "v1.33.6+k3s1");
  world_.fault({"upgrade-falls-back", "k-w-1", "off"});
  ASSERT_TRUE(world_.converges());
  EXPECT_THAT(k3s_versions(world_), Each(Pair(testing::_, "v1.34.3+k3s1")));
}

TEST(K3sSnapshots, GoToBackupsThroughASecretThatFollowsTheKeys) {
  World world(k3s_fleet(1, 1) +
              "s3: {b2: {endpoint: 'https://s3.example.net', region: west}}\n"
              "backups: {s3: b2, bucket: safe, prefix: etcd}\n");
  Words requests;
  world.site().add_service("s3", "https://s3.example.net", [&](const HttpRequest& request) {
    requests.push_back(request.method + " " + Url::parse(request.url)->path);
    return HttpResponse{200, "OK", {{"ETag", "\"1\""}}};
  });
  const auto stored = [&](const std::string& key) {
    const auto secret =
        world.kube("k").get({"v1", "Secret", "kube-system", "slipway-etcd-snapshots"});
    return base64_decode(secret.value()["data"]["etcd-s3-" + key].text()).value();
  };
  ASSERT_TRUE(world.converges());
  EXPECT_THAT(requests,
              ElementsAre("PUT /safe/etcd/k.write-test", "DELETE /safe/etcd/k.write-test"));
  EXPECT_EQ(k3s_config_on(world, "k-cp-1")["etcd-s3-config-secret"], "slipway-etcd-snapshots");
  EXPECT_EQ(stored("endpoint"), "s3.example.net");
  EXPECT_EQ(stored("folder"), "etcd/k");

  world.environment["AWS_SECRET_ACCESS_KEY"] = "rotated";
  EXPECT_THAT(world.planned(), ElementsAre("update snapshots k"));
  ASSERT_TRUE(world.converges());
  EXPECT_EQ(stored("secret-key"), "rotated");

  world.edit("backups: {s3: b2, bucket: safe, prefix: etcd}", "");
  ASSERT_TRUE(world.converges());
  EXPECT_FALSE(world.kube("k").get({"v1", "Secret", "kube-system", "slipway-etcd-snapshots"}));
}

}  // namespace
}  // namespace slipway::test
