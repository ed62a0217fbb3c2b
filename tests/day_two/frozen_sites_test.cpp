// Running fleets that format 1's slipway made. See format-1/README.md.

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "tests/harness/frozen/frozen.hpp"

namespace slipway::test {
namespace {

class FormatOneSite {
 public:
  explicit FormatOneSite(const std::string& name) : frozen("format-1/" + name) {}

  void thaw_applied(const Words& flags) {
    frozen.thaw(world, platform, [&](Journal&) { EXPECT_TRUE(world.converges(flags)); });
  }

  Frozen frozen;
  World world{frozen.fleet(), frozen.options()};
  Platform platform{world};
};

std::string name_of_site(const testing::TestParamInfo<std::string>& site) {
  return replace_all(site.param, "-", "_");
}

class FormatOneAtRest : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Frozen, FormatOneAtRest,
                         testing::Values("k3s", "engine-none", "engine-argocd", "engine-flux",
                                         "site-records"),
                         name_of_site);

TEST_P(FormatOneAtRest, NothingRestartsAndDestroyFindsAllThatWasMade) {
  FormatOneSite site(GetParam());
  World& world = site.world;
  const Value empty = world.proxmox().snapshot();
  const Words flags = contains(site.frozen.fleet(), "gitops:") ? Words{"--push"} : Words{};
  site.thaw_applied(flags);
  ASSERT_TRUE(disturbs_only(world, {}, flags));
  ASSERT_TRUE(world.run({"destroy", "--all", "--yes", "--allow-data-loss", "a"}).is(0));
  const Value left = world.proxmox().snapshot();
  for (const char* part : {"volumes", "files", "pools", "users", "roles", "acls", "tokens"})
    EXPECT_EQ(left[part], empty[part]) << part;
}

/// Cluster API replaces the machines of a group whose spec changes, as by a template's name.
Value machine_groups(World& world) {
  Value specs;
  for (const char* manager : {"mgmt", "edge"}) {
    lab::kube::Api api = world.kube(manager);
    for (const Value& group : api.list({"cluster.x-k8s.io/v1beta2", "MachineDeployment"}))
      specs.set(group["metadata"]["name"].text(), group["spec"]["template"]["spec"]);
  }
  for (const Value& group :
       world.kube("mgmt").list({"controlplane.cluster.x-k8s.io/v1beta2", "KubeadmControlPlane"})) {
    specs.set(group["metadata"]["name"].text(), group["spec"]);
  }
  return specs;
}

TEST(FormatOneClusterApi, NoGroupOfMachinesRolls) {
  FormatOneSite site("cluster-api");
  const Words hand_over = {"--push", "--no-wait"};
  site.thaw_applied(hand_over);
  const Value before = machine_groups(site.world);
  ASSERT_EQ(before.size(), 5);
  ASSERT_TRUE(disturbs_only(site.world, {}, hand_over));
  EXPECT_EQ(machine_groups(site.world), before);
}

class FormatOneRoll : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Frozen, FormatOneRoll, testing::Values("roll-talos", "roll-k3s"),
                         name_of_site);

TEST(FormatOneUpgrade, OwnersOfAPublishedCertificateAreToldOnce) {
  FormatOneSite site("site-records");
  site.thaw_applied({});
  EXPECT_TRUE(site.world.run({"apply", "--yes"}).is(0, {"cannot revoke the copies"}));
  EXPECT_FALSE(contains(site.world.run({"plan"}).out, "cannot revoke"));
}

TEST(FormatOneUpgrade, EveryK3sNodeGetsTheTimerThatRenewsItsCertificates) {
  FormatOneSite site("k3s");
  site.thaw_applied({});
  ASSERT_TRUE(site.world.converges());
  lab::kube::Api kube = site.world.kube("a");
  std::set<std::string> nodes;
  for (const Value& job : kube.list({"batch/v1", "Job", "kube-system"}))
    nodes.insert(job["spec"]["template"]["spec"]["nodeName"].text());
  EXPECT_EQ(nodes.size(), kube.list({"v1", "Node"}).size());
}

TEST_P(FormatOneRoll, GoesOnWhereItStopped) {
  FormatOneSite site(GetParam());
  World& world = site.world;
  const auto vm = [&](const std::string& name) { return world.proxmox().find_vm(name).value(); };
  site.frozen.thaw(world, site.platform, [&](Journal&) {
    world.edit("memory: 6Gi", "memory: 4Gi");
    ASSERT_TRUE(world.converges());
    world.edit("memory: 4Gi", "memory: 6Gi");
    world.on_tick = [&] { world.is_stopping = world.is_stopping || !vm("a-w-2").is_running; };
    EXPECT_TRUE(world.run({"apply", "--yes"}).is(1));
    world.on_tick = nullptr;
  });
  const auto is_cordoned = [&] {
    return world.kube("a")
        .get({"v1", "Node", "", "a-w-2"})
        .value()["spec"]["unschedulable"]
        .is_true();
  };
  ASSERT_TRUE(is_cordoned());
  ASSERT_FALSE(vm("a-w-2").is_running);
  ASSERT_TRUE(disturbs_only(world, {"a-w-2", "a-w-3"}));
  EXPECT_FALSE(is_cordoned());
  for (const char* name : {"a-w-1", "a-w-2", "a-w-3"})
    EXPECT_EQ(vm(name).config.at("memory"), "6144");
}

}  // namespace
}  // namespace slipway::test
