// Cilium's load balancer, Gateways, and the components that take the place of a distribution's.
#include "base/json.hpp"
#include "tests/delivery/support.hpp"
#include "tests/harness/platform/platform.hpp"

namespace slipway::test {
namespace {

constexpr const char* routed =
    "cert-manager: {acme: {email: a@example.net, cloudflareToken: {env: TOKEN}}}, "
    "external-dns-cloudflare: {token: {env: TOKEN}}, grafana: {expose: {route: g.example.net}}";

std::string fleet_under(const std::string& engine, const std::string& components) {
  return one_node_fleet("components: {" + components + "}",
                        engine == "none" ? "" : gitops_keys(engine));
}

class Gateway : public testing::TestWithParam<std::string> {
 protected:
  static Words flags() { return GetParam() == "none" ? Words() : Words{"--push"}; }
  static void expect_served(World& world) {
    ASSERT_TRUE(world.converges(flags()));
    world.pass(70s);
    const Outcome verdict = world.run({"verify"});
    EXPECT_TRUE(verdict.is(0, {"route g.example.net", "answers 200"}));
    EXPECT_FALSE(contains(verdict.out, "not checked"));
  }
};

TEST_P(Gateway, OfCiliumCanBeAddedToARunningCluster) {
  World world(
      fleet_under(GetParam(), std::string("cilium: {loadBalancer: l2, gateway: true}, ") + routed));
  const Platform platform(world);
  const std::string whole = read_file(world.path("fleet.yaml"));
  world.rewrite(fleet_under(GetParam(), "cilium: {}"));
  ASSERT_TRUE(world.converges(flags()));
  world.rewrite(whole);
  expect_served(world);
}

TEST_P(Gateway, OfTraefikGetsAPinnedAddressByBgp) {
  World world(fleet_under(
      GetParam(), std::string("cilium: {loadBalancer: {bgp: {asn: 4200000000, peers: [{address: "
                              "10.1.0.1, asn: 64512}]}}}, "
                              "traefik: {gateway: true, expose: {loadBalancer: 10.1.0.200}}, ") +
                      routed));
  const Platform platform(world);
  expect_served(world);
  EXPECT_EQ(live(world, {"gateway.networking.k8s.io/v1", "Gateway", "traefik",
                         "gateway"})["status"]["addresses"][0]["value"],
            "10.1.0.200");
}

INSTANTIATE_TEST_SUITE_P(, Gateway, testing::Values("argocd", "flux", "none"),
                         [](const auto& test) { return test.param; });

TEST(Examples, CiliumGatewayKeepsVolumesOnTheDataDisk) {
  World world(example_fleet("cilium-gateway"));
  const Platform platform(world);
  world.edit("        expose: {route",
             "        values: {persistence: {enabled: true}}\n        expose: {route");
  ASSERT_TRUE(world.converges({"--push"}));
  const std::vector<Value> volumes = world.kube("home").list({"v1", "PersistentVolume"});
  ASSERT_EQ(volumes.size(), 1);
  EXPECT_THAT(volumes[0]["spec"]["local"]["path"].text(), testing::StartsWith("/var/mnt/data/"));
}

TEST(Catalogue, CoreDnsTakesThePlaceOfTalossOwn) {
  World world(fleet_under("flux", "coredns: {}"));
  const Platform platform(world);
  ASSERT_TRUE(world.converges({"--push"}));
  EXPECT_THAT(to_json(live(world, {"apps/v1", "Deployment", "kube-system", "coredns"})["metadata"]),
              testing::HasSubstr("a-coredns"));
}

TEST(Catalogue, TheCloudControllerOfK3sNeedsNoChangeToCoreDns) {
  World world(one_node_fleet("distribution: k3s, template: 9000, components: {proxmox-ccm: {}}"));
  const Platform platform(world);
  ASSERT_TRUE(world.converges());
  // k3s puts back its own CoreDNS whenever a server starts.
  EXPECT_THAT(to_json(live(world, {"apps/v1", "Deployment", "kube-system", "coredns"})),
              testing::Not(testing::HasSubstr("uninitialized")));
}

TEST(Catalogue, CephIsReadyWithAWarningThatIsNotAboutItsData) {
  World world(one_node_fleet(
      "workers: {w: {count: 3, disks: {osd: {size: 50Gi, use: ceph}}}}, components: {rook-ceph: "
      "{runOn: controlPlane, values: {cephClusterSpec: {healthCheck: null}}}, "
      "shop: {chart: {repo: 'https://charts.example.net', name: shop, version: 1.0.0}}}",
      gitops_keys("argocd")));
  const Platform platform(world);
  ASSERT_TRUE(world.converges({"--push"}));
  EXPECT_EQ(live(world, {"ceph.rook.io/v1", "CephCluster", "rook-ceph",
                         "rook-ceph"})["status"]["ceph"]["health"],
            "HEALTH_WARN");
  world.fault({"stop", "a-w-1"});
  world.pass(3min);
  EXPECT_TRUE(world.run({"status"}).is(0, {"status.ceph.details has OSD_DOWN"}));
}

}  // namespace
}  // namespace slipway::test
