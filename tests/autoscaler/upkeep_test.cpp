// The other commands, in a cluster that has on-demand nodes.

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "tests/autoscaler/rig.hpp"

namespace slipway::test {
namespace {

using testing::Contains;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

/// Notes the fewest Ready and schedulable nodes that the pool has from now on.
void watch_fewest(Rig& rig, std::size_t& fewest) {
  fewest = rig.nodes().size();
  rig.world.on_tick = [&rig, &fewest, tick = rig.world.on_tick] {
    tick();
    if (!rig.world.site().kubernetes("home")->is_ready()) return;
    const auto serving = std::ranges::count_if(rig.nodes(), [](const Value& node) {
      return lab::kube::is_ready(node) && !node["spec"]["unschedulable"].is_true();
    });
    fewest = std::min(fewest, static_cast<std::size_t>(serving));
  };
}

TEST(Status, ListsOnDemandNodesEvenWhileTheClusterIsDown) {
  Rig rig;
  ASSERT_TRUE(rig.grows_to(1));
  const auto vm = rig.vms().at(0);
  rig.client.increase("burst", 1);
  rig.replicas.front().is_frozen = true;
  Value cluster = rig.world.run({"status", "--json"}).json()["clusters"][0];
  EXPECT_TRUE(cluster["healthy"].is_true()) << "one that is on its way is no fault";
  ASSERT_EQ(cluster["nodes"].size(), 3);
  const Value expected =
      Value::map({{"name", vm.name},
                  {"role", "worker"},
                  {"pool", "burst"},
                  {"host", vm.host},
                  {"vmid", vm.vmid},
                  {"ready", true},
                  {"address", rig.world.site().find_node(vm.name).value().addresses.at(0).str()}});
  const auto listed = std::ranges::find(cluster["nodes"].items(), Value(vm.name),
                                        [](const Value& node) { return node["name"]; });
  for (const auto& [key, value, mark] : expected.entries()) EXPECT_EQ((*listed)[key], value) << key;

  rig.world.fault({"stop", "home-cp-1"});
  rig.world.pass(15s);
  cluster = rig.world.run({"status", "--json"}).json()["clusters"][0];
  EXPECT_EQ(cluster["nodes"][1]["vmid"], vm.vmid);
  EXPECT_TRUE(cluster["nodes"][1]["ready"].is_null());
}

TEST(Roll, ReplacesEachNodeOfAChangedPoolAndAddsBeforeItDrains) {
  Rig rig(scaled_fleet("autoscale: {max: 3}, memory: 4Gi"));
  ASSERT_TRUE(rig.grows_to(2));
  const Words old = rig.vm_names();
  std::size_t fewest = 0;
  watch_fewest(rig, fewest);
  rig.world.edit("memory: 4Gi", "memory: 6Gi");
  EXPECT_THAT(rig.world.planned(),
              testing::IsSupersetOf({"replace vm " + old[0], "replace vm " + old[1]}));
  int held_minimum = 0;
  rig.replicas.front().before_proxmox_write = [&] {
    held_minimum = std::max(held_minimum, rig.client.groups().at(0).min);
  };
  ASSERT_TRUE(rig.world.converges());
  ASSERT_TRUE(rig.settles_at(2));
  for (const auto& vm : rig.vms()) EXPECT_EQ(vm.config.at("memory"), "6144");
  EXPECT_EQ(fewest, 2);
  EXPECT_EQ(held_minimum, 3) << "nothing is scaled down meanwhile";
  rig.world.pass(5s);
  EXPECT_EQ(rig.client.groups().at(0).min, 0);

  // With no room for another, one at a time is out.
  ASSERT_TRUE(rig.grows_to(3));
  fewest = 3;
  rig.world.edit("    controlPlane:", "    kubernetes: 1.36.4\n    controlPlane:");
  ASSERT_TRUE(rig.world.converges());
  ASSERT_TRUE(rig.settles_at(3));
  for (const Value& node : rig.nodes())
    EXPECT_EQ(node["status"]["nodeInfo"]["kubeletVersion"], "v1.36.4");
  EXPECT_EQ(fewest, 2);

  const Words kept = rig.vm_names();
  rig.world.edit("max: 3", "max: 1");
  ASSERT_TRUE(rig.world.converges());
  ASSERT_TRUE(rig.settles_at(1));
  EXPECT_THAT(kept, Contains(rig.vm_names().at(0)));
}

TEST(Roll, ToANewTalosGivesUpTheOldImageLast) {
  Rig rig(scaled_fleet("autoscale: {max: 2}", "talos: {version: 1.12.5}"));
  ASSERT_TRUE(rig.grows_to(1));
  rig.world.edit("1.12.5", "1.12.6");
  ASSERT_TRUE(rig.world.converges());
  ASSERT_TRUE(rig.settles_at(1));
  EXPECT_THAT(rig.nodes().at(0)["status"]["nodeInfo"]["osImage"].text(),
              testing::HasSubstr("1.12.6"));
  EXPECT_THAT(testing::PrintToString(rig.world.proxmox().snapshot()["files"]),
              Not(testing::HasSubstr("1.12.5")));
}

TEST(Roll, StopsAtABudgetOrAFailedSuccessorAndResumes) {
  Rig rig(scaled_fleet("autoscale: {max: 2}, disk: 32Gi"));
  ASSERT_TRUE(rig.grows_to(1));
  const Words old = rig.vm_names();
  rig.deploy(1);
  rig.world.pass(10s);
  rig.world.edit("32Gi", "40Gi");
  rig.world.fault({"task-fails", "qmcreate", "always"});
  EXPECT_TRUE(rig.world.run({"apply", "--yes"})
                  .is(1, {"the successor of " + old[0], "no further node was touched"}));
  EXPECT_EQ(rig.vm_names(), old);
  rig.world.fault({"clear"});

  const Value budget = rig.api().create(
      parse_yaml("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: work, "
                 "namespace: default}, "
                 "spec: {minAvailable: 1, selector: {matchLabels: {app: work}}}}"));
  EXPECT_TRUE(
      rig.world.run({"apply", "--yes"}).is(1, {"the drain of " + old[0], "back in service"}));
  EXPECT_FALSE(
      rig.api().get({"v1", "Node", "", old[0]}).value()["spec"]["unschedulable"].is_true());

  rig.api().remove(lab::kube::Ref::of(budget));
  ASSERT_TRUE(rig.world.converges());
  ASSERT_TRUE(rig.settles_at(1));
  EXPECT_NE(rig.vm_names(), old);
}

TEST(Roll, OfNodesWithDataDisksNeedsTheClustersName) {
  Rig rig(scaled_fleet("autoscale: {max: 1}, cores: 2, disks: {scratch: {size: 8Gi}}"));
  ASSERT_TRUE(rig.grows_to(1));
  rig.world.edit("cores: 2", "cores: 3");
  EXPECT_TRUE(rig.world.run({"apply", "--yes"}).is(2, {"--allow-data-loss home"}));
  EXPECT_TRUE(rig.world.converges({"--allow-data-loss", "home"}));
}

TEST(Pools, ThatStopScalingLoseTheirNodesAndTheLastTakesTheProviderAlong) {
  Rig rig(scaled_fleet("autoscale: {max: 2}}\n      other: {autoscale: {max: 1}"));
  ASSERT_TRUE(rig.grows_to(2));
  ASSERT_TRUE(rig.grows_to(1, "other"));
  rig.world.edit("autoscale: {max: 1}", "count: 1");
  ASSERT_TRUE(rig.world.converges());
  EXPECT_THAT(rig.vm_names("other"), testing::ElementsAre("home-other-1"));
  EXPECT_TRUE(rig.settles_at(2));

  rig.world.edit("autoscale: {max: 2}", "count: 0");
  ASSERT_TRUE(rig.world.converges());
  EXPECT_THAT(rig.vms(), IsEmpty());
  EXPECT_THAT(rig.nodes(), IsEmpty());
  EXPECT_FALSE(rig.api().get({"v1", "Secret", "kube-system", "slipway-autoscaler"}));
  EXPECT_FALSE(rig.api().get({"apps/v1", "Deployment", "kube-system", "slipway-autoscaler"}));
}

class DestroyWithOnDemandNodes : public testing::TestWithParam<bool> {};

TEST_P(DestroyWithOnDemandNodes, LeavesNothingButWhatIsOthers) {
  const std::string fleet = scaled_fleet("autoscale: {max: 4}", "talos: {delivery: iso}");
  const Value empty = World(fleet).proxmox().snapshot();
  Rig rig(fleet);
  ASSERT_TRUE(rig.grows_to(2));
  const auto original = rig.vms().at(0);
  // It inherits the marker, and has a VMID of the provider's.
  const std::string clone = std::to_string(original.vmid + 500);
  rig.world.proxmox().administer(
      "POST", "/nodes/" + original.host + "/qemu/" + std::to_string(original.vmid) + "/clone",
      {{"newid", clone}, {"name", "copy"}});
  rig.world.fault({"task-slow", "qmcreate", "20", "always"});
  rig.client.increase("burst", 2);
  ASSERT_TRUE(rig.until([&] { return rig.world.proxmox().vms().size() == 6; }));
  if (GetParam()) rig.world.fault({"stop", "home-cp-1"});

  EXPECT_TRUE(rig.world.run({"destroy", "--all", "--yes"})
                  .is(2, {original.name, "--allow-data-loss home"}));
  ASSERT_TRUE(rig.world.run({"destroy", "--all", "--yes", "--allow-data-loss", "home"}).is(0));
  rig.world.pass(1min);
  ASSERT_THAT(rig.world.proxmox().vms(), SizeIs(1));
  rig.world.fault({"destroy", clone});
  EXPECT_EQ(rig.world.proxmox().snapshot(), empty);
}

INSTANTIATE_TEST_SUITE_P(Cluster, DestroyWithOnDemandNodes, testing::Bool(),
                         [](const auto& test) { return test.param ? "Down" : "Up"; });

TEST(Outside, TheProviderNeedsOnlyItsKubeconfigAndMayDoNothingElse) {
  World world(replace_all(scaled_fleet(), R"(image: "registry.example.net/slipway:0.1.0")",
                          "endpoint: 'scaler.example.net:8086'"));
  const Platform platform(world);
  ASSERT_TRUE(world.converges());
  EXPECT_FALSE(
      world.kube("home").get({"apps/v1", "Deployment", "kube-system", "slipway-autoscaler"}));
  const std::string path = world.path("provider.kubeconfig");
  ASSERT_TRUE(world.run({"autoscaler", "kubeconfig", "home", "-o", path}).is(0));
  EXPECT_EQ(world.run({"autoscaler", "kubeconfig", "home", "--json"}).json()["kind"], "Config");
  const auto access = autoscaler::ClusterAccess::from_kubeconfig(world.site(), path);
  autoscaler::Telemetry telemetry(world.clock(), [](const std::string& /*line*/) {});
  autoscaler::Provider provider({world.site(), world.site(), world.clock()}, access->client(),
                                telemetry, "host");
  provider.keep();
  EXPECT_EQ(provider.page("/readyz").body, "ok\n");
  const auto settings = provider.settings();
  EXPECT_EQ(pki::verification_failure(settings->server.certificate, settings->client_ca,
                                      {world.clock().now() + 50 * pki::one_year,
                                       "scaler.example.net", pki::Usage::server}),
            std::nullopt);
  for (const char* other :
       {"/api/v1/namespaces/kube-system/secrets/slipway-autoscaler-client", "/api/v1/pods"})
    EXPECT_THROW(access->client().get(other), kube::StatusError) << other;

  EXPECT_TRUE(
      world.run({"autoscaler", "serve"}).is(3, {"either --kubeconfig or --service-account"}));
  EXPECT_TRUE(world.run({"autoscaler", "serve", "--kubeconfig", path, "--listen", "8086"})
                  .is(3, {"not an address and a port"}));
  EXPECT_TRUE(world.run({"autoscaler", "serve", "--kubeconfig", world.path("none")})
                  .is(3, {"does not exist"}));
  EXPECT_TRUE(world.run({"autoscaler", "serve", "--kubeconfig", world.path("fleet.yaml")})
                  .is(3, {"lacks an https server"}));
  EXPECT_TRUE(world.run({"autoscaler", "serve", "--service-account", world.path("")})
                  .is(3, {"this is not a pod"}));
}

TEST(Validate, RefusesWhatCannotScale) {
  World world(scaled_fleet());
  const std::vector<std::pair<std::string, std::string>> cases = {
      {scaled_fleet("autoscale: {min: 3, max: 2}"), "above"},
      {scaled_fleet("autoscale: {max: 3}, maxUnavailable: 2"), "one at a time"},
      {scaled_fleet("autoscale: {max: 70}"), "network.nodes"},
      {scaled_fleet("autoscale: {max: 4}", "", "vmids: 500-503"), "proxmox.vmids has 4 usable"},
      {replace_all(scaled_fleet(), "autoscaler:", "x-autoscaler:"),
       "no way to run the native provider"},
      {scaled_fleet("autoscale: {max: 1}, disks: {a: {size: 9Gi, use: longhorn}}"),
       "cannot hold longhorn data"},
      {scaled_fleet("autoscale: {max: 1}", "components: {cluster-autoscaler: {runOn: burst}}"),
       "may scale away"},
      {scaled_fleet("autoscale: {max: 1}", "components: {cluster-autoscaler: {namespace: a}}"),
       "kube-system"},
      {scaled_fleet("count: 1", "components: {cluster-autoscaler: {}}"), "no pool to scale"},
      {replace_all(scaled_fleet("autoscale: {max: 501}"), "0/24", "0/16, pods: 10.64.0.0/12"),
       "500 at most"}};
  for (const auto& [fleet, words] : cases) {
    world.rewrite(fleet);
    EXPECT_TRUE(world.run({"validate"}).is(3, {words})) << fleet;
  }
}

}  // namespace
}  // namespace slipway::test
