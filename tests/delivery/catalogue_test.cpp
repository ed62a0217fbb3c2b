// Catalogue components without an engine: the order of CRDs, stores, consent and exposure.
#include "tests/delivery/support.hpp"
#include "tests/harness/platform/platform.hpp"

namespace slipway::test {
namespace {

TEST(Catalogue, RemovingStorageNeedsTheClustersName) {
  const std::string nfs = "nfs: {server: nas.example.net, path: /export}";
  World world(one_node_fleet("components: {metallb: {}, " + nfs + "}"));
  Platform platform(world);
  ASSERT_TRUE(world.converges());
  const lab::kube::Ref storage = {"storage.k8s.io/v1", "StorageClass", "", "nfs-client"};
  const lab::kube::Ref pool = {"metallb.io/v1beta1", "IPAddressPool", "metallb-system", "default"};
  ASSERT_FALSE(live(world, pool).is_null());

  world.edit("path: /export", "path: /export, namespace: elsewhere");
  EXPECT_TRUE(apply_with(world, {"--allow-data-loss", "a"})
                  .is(1, {"cannot move from the namespace nfs-storage to elsewhere"}));
  world.edit("namespace: elsewhere", "version: 4.0.17");
  EXPECT_TRUE(apply_with(world).is(1, {"cannot go back from 4.0.18 to 4.0.17"}));
  world.rewrite(one_node_fleet("components: {}"));
  EXPECT_TRUE(apply_with(world).is(2, {"LOSES DATA", "--allow-data-loss a"}));
  EXPECT_FALSE(live(world, storage).is_null());
  ASSERT_TRUE(world.converges({"--allow-data-loss", "a"}));
  EXPECT_TRUE(live(world, storage).is_null());
  EXPECT_TRUE(live(world, pool).is_null());
}

TEST(Catalogue, ACniThatCannotStartSaysWhyWhileTheNodesWait) {
  const std::string broken =
      "values: {podAnnotations: {lab.slipway.dev/waiting: ImagePullBackOff}}";
  World world(one_node_fleet("components: {proxmox-ccm: {}, cilium: {" + broken + "}}"));
  Platform platform(world);
  EXPECT_TRUE(apply_for(world, 1min).is(1, {"DaemonSet kube-system/cilium", "ImagePullBackOff"}));
  world.edit(broken, "");
  ASSERT_TRUE(world.converges());
  EXPECT_THAT(live(world, {"v1", "Node", "", "a-cp-1"})["spec"]["providerID"].text(),
              testing::StartsWith("proxmox://site/"));
}

TEST(Catalogue, SecretsTravelThroughAnOpenBaoMountOfVersion1) {
  World world(
      one_node_fleet("components: {external-secrets: {}, grafana: {}}",
                     "secrets: {openbao: {address: 'https://bao.example.net:8200', mount: old}}"));
  Platform platform(world);
  platform.vault().call("DELETE", "sys/mounts/old");
  platform.vault().call("POST", "sys/mounts/old", Value::map({{"type", "kv"}}));
  ASSERT_TRUE(world.converges());
  const Value stored =
      platform.vault().call("GET", "old/slipway/site/a/secrets/grafana/grafana-admin");
  EXPECT_EQ(world.run({"secret", "get", "a", "grafana-admin"}).out,
            stored["data"]["admin-password"].as_text() + "\n");
}

TEST(Catalogue, AGeneratedPasswordIsMadeOnceAndVerifyFollowsTheTailnet) {
  World world(one_node_fleet(
      "components: {grafana: {expose: {tailscale: charts}}, tailscale: {clientId: {env: TS_ID}, "
      "clientSecret: {env: TS_SECRET}, tailnet: example.ts.net}}"));
  Platform platform(world);
  EXPECT_TRUE(world.run({"verify"}).is(1, {"has not been created"}));
  ASSERT_TRUE(world.converges());
  const std::string password = world.run({"secret", "get", "a", "grafana-admin"}).out;
  EXPECT_EQ(password.size(), 33U);
  world.kube("a").remove({"v1", "Secret", "grafana", "grafana-admin"});
  ASSERT_TRUE(world.converges());
  EXPECT_EQ(world.run({"secret", "get", "a", "grafana-admin"}).out, password);

  world.pass(20s);
  EXPECT_TRUE(world.run({"verify"}).is(0, {"tailscale charts.example.ts.net: its proxy is ready"}));
  world.kube("a").patch({"apps/v1", "Deployment", "grafana", "grafana"},
                        Value::map({{"spec", Value::map({{"replicas", 0}})}}));
  world.pass(40s);
  EXPECT_TRUE(world.run({"verify"}).is(1, {"FAIL tailscale", "answers 50"}));
  world.edit("example.ts.net", "other.ts.net");
  EXPECT_TRUE(world.run({"verify"}).is(1, {"FAIL tailscale"}));
}

}  // namespace
}  // namespace slipway::test
