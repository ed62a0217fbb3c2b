// The example fleets, whole.
#include "tests/delivery/support.hpp"
#include "tests/harness/platform/platform.hpp"

namespace slipway::test {
namespace {

/// The example without the lines that hold any of these.
std::string example_without(const std::string& name, const Words& parts) {
  Words lines = split(example_fleet(name), '\n');
  for (const std::string& part : parts) {
    std::erase_if(lines, [&](const std::string& line) { return contains(line, part); });
  }
  return join(lines, "\n");
}

void expect_all_ready(World& world) {
  const Value status = world.run({"status", "--json"}).json();
  for (const Value& cluster : status["clusters"].items()) {
    EXPECT_TRUE(cluster["healthy"].is_true()) << cluster;
    EXPECT_FALSE(cluster["components"].empty());
    for (const Value& component : cluster["components"].items()) {
      EXPECT_TRUE(component["ready"].is_true()) << component;
    }
  }
}

TEST(Examples, HaPlatform) {
  World world(example_without("ha-platform", {"state: {s3", "publish: {s3"}));
  Platform platform(world);
  ASSERT_TRUE(world.converges({"--push"}));
  expect_all_ready(world);
  EXPECT_TRUE(world.run({"render", "--check"}).is(0));
  EXPECT_TRUE(world.run({"doctor"}).is(0, {"ok   git", "ok   components"}));

  const Outcome password = world.run({"secret", "get", "main", "argocd-admin"});
  EXPECT_EQ(
      password.out,
      secret_value(world, "argocd", "argocd-initial-admin-secret", "password", "main") + "\n");
  EXPECT_TRUE(world.run({"secret", "get", "main", "argo-admin"}).is(3, {"\"argocd-admin\"?"}));

  // external-dns writes its records once a minute.
  world.pass(70s);
  EXPECT_TRUE(world.run({"verify"})
                  .is(0, {"dns k8s.home.example.net: 192.168.20.5",
                          "ingress argocd.home.example.net", "3 of 3"}));
}

TEST(Examples, FluxCeph) {
  World world(example_fleet("flux-ceph"));
  Platform platform(world);
  ASSERT_TRUE(world.converges({"--push"}));
  expect_all_ready(world);
  const Value source = live(
      world, {"source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", "k8s-root"}, "k8s");
  EXPECT_EQ(source["spec"]["url"].text(), "ssh://gitea@git.example.net/me/infra.git");

  world.edit("      rook-ceph: {}\n", "");
  EXPECT_TRUE(apply_with(world, {"--push"}).is(0, {"rook-ceph has left the file but stays"}));
  world.pass(90s);
  EXPECT_FALSE(
      live(world, {"ceph.rook.io/v1", "CephCluster", "rook-ceph", "rook-ceph"}, "k8s").is_null());
  EXPECT_TRUE(world.plans_nothing());
}

TEST(Examples, HubAndSpokes) {
  World world(example_without("hub-and-spokes", {"state: {s3"}));
  Platform platform(world);
  ASSERT_TRUE(world.converges({"--push"}));
  expect_all_ready(world);
  world.pass(5s);
  EXPECT_TRUE(world.run({"verify"})
                  .is(0, {"dns prometheus-lab.lan.example.net",
                          "dns _prometheus._tcp.lan.example.net", "12 of 12"}));
  // The hub's credential for a spoke comes through OpenBao, and no other way.
  const lab::kube::Ref credential = {"v1", "Secret", "argocd", "cluster-lab"};
  EXPECT_EQ(live(world, credential, "hub")["metadata"]["ownerReferences"][0]["kind"].text(),
            "ExternalSecret");

  ASSERT_TRUE(world.run({"destroy", "-c", "lab", "--yes", "--allow-data-loss", "lab"}).is(0));
  world.pass(30s);
  EXPECT_TRUE(live(world, credential, "hub").is_null());
  for (const Value& app : world.kube("hub").list({"argoproj.io/v1alpha1", "Application"})) {
    EXPECT_FALSE(app["metadata"]["name"].text().starts_with("lab-")) << app["metadata"];
  }
  EXPECT_TRUE(world.run({"plan", "--exit-code", "-c", "hub", "-c", "prod"}).is(0));
}

}  // namespace
}  // namespace slipway::test
