// replace, restore and destroy, on clusters with components.

#include "tests/day_two/rig.hpp"
#include "tests/harness/platform/platform.hpp"

namespace slipway::test {
namespace {

constexpr const char* web = R"(apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web}]}
)";

class RepairWithComponents : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(world_.converges()); }

  void expect_everything_to_work() {
    world_.pass(1min);
    EXPECT_TRUE(world_.converges());
    const Value status = world_.run({"status", "--json"}).json()["clusters"][0];
    EXPECT_TRUE(status["healthy"].is_true()) << status;
    EXPECT_EQ(status["components"].size(), 3U);
    const Value deployment = world_.kube("a").get({"apps/v1", "Deployment", "shop", "web"}).value();
    EXPECT_EQ(deployment["status"]["readyReplicas"], 1);
  }

  World world_{
      Shape{"count: 1", "", "components: {cilium: {}, proxmox-ccm: {}, shop: {manifests: shop}}"}
          .text(),
      {.files = {{"shop/all.yaml", web}}}};
  Platform platform_{world_};
};

TEST_F(RepairWithComponents, TheOnlyControlPlaneIsReplaced) {
  const std::string machine = world_.proxmox().find_vm("a-cp-1")->config.at("smbios1");
  ASSERT_TRUE(world_.run({"replace", "a-cp-1", "--yes"}).is(0));
  EXPECT_NE(world_.proxmox().find_vm("a-cp-1")->config.at("smbios1"), machine);
  expect_everything_to_work();
}

TEST_F(RepairWithComponents, TheClusterIsRestoredFromItsBackupAlone) {
  ASSERT_TRUE(world_.run({"backup", "a", "-o", world_.path("a.backup")}).is(0));
  world_.fault({"destroy", "a-cp-1"});
  remove_path(world_.path(".slipway"));
  ASSERT_TRUE(world_.run({"restore", "a", "--from", world_.path("a.backup"), "--yes"}).is(0));
  expect_everything_to_work();
}

TEST(Destroy, RefusesAHubWhoseSpokeHasLeftTheFileButStillExists) {
  const std::string hub =
      Shape{"count: 1", "", "", "gitops: {repo: 'https://git.example.net/me/site.git'}"}.text();
  World world(hub +
              "  b: {network: {subnet: 10.2.0.0/24}, controlPlane: {count: 1}, hub: a, "
              "engine: none, components: {metrics-server: {}}}\n");
  const Platform platform(world);
  ASSERT_TRUE(world.converges({"--push"}));
  world.rewrite(hub);
  EXPECT_TRUE(world.run({"destroy", "-c", "a", "--yes", "--allow-data-loss", "a"})
                  .is(1, {"cluster b depends on a"}));
}

}  // namespace
}  // namespace slipway::test
