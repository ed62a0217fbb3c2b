// A push is judged like an install, for every cluster that it reaches.
#include <fmt/core.h>

#include "base/yaml.hpp"
#include "tests/delivery/support.hpp"
#include "tests/harness/platform/platform.hpp"

namespace slipway::test {
namespace {

using lab::kube::Ref;

constexpr const char* web_chart =
    "web: {chart: {repo: 'https://charts.example.net', name: web, version: 1.0.0}}";
constexpr const char* nfs_at = "nfs: {server: nas.example.net, path: /export, version: ";
const Ref web_pods = {"apps/v1", "Deployment", "web", "web"};
const Ref nfs_pods = {"apps/v1", "Deployment", "nfs-storage", "nfs-subdir-external-provisioner"};

constexpr const char* database_crd = R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.example.net}
spec:
  group: example.net
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
)";

std::string second_cluster(const std::string& keys) {
  return "  b: {network: {subnet: 10.2.0.0/24}, controlPlane: {count: 1}, " + keys + "}\n";
}

/// `apply --push` ends so, having said that and pushed nothing.
testing::AssertionResult stops_push(World& world, Platform& platform, const Words& said,
                                    Words flags = {}, int status = 1) {
  const std::string before = platform.git({"ls-remote", "origin"});
  flags.emplace_back("--push");
  const testing::AssertionResult stopped = apply_with(world, flags).is(status, said);
  EXPECT_EQ(platform.git({"ls-remote", "origin"}), before);
  return stopped;
}

class Push : public testing::TestWithParam<std::string> {
 protected:
  [[nodiscard]] static bool is_flux() { return GetParam() == "flux"; }
  [[nodiscard]] static std::string fleet(const std::string& components) {
    return one_node_fleet("components: {" + components + "}", gitops_keys(GetParam()));
  }
  [[nodiscard]] static Ref declaration(const std::string& name) {
    return is_flux() ? Ref{"kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system", name}
                     : Ref{"argoproj.io/v1alpha1", "Application", "argocd", name};
  }
};

TEST_P(Push, JudgesASpokeThatDashCLeavesOut) {
  const std::string file =
      fleet("") +
      second_cluster(fmt::format("hub: a, engine: none, components: {{{}4.0.17}}}}", nfs_at));
  World world(file);
  Platform platform(world);
  ASSERT_TRUE(world.converges({"--push"}));
  const auto is_refused = [&](const std::string& instead, const Words& said) {
    world.rewrite(replace_all(file, "4.0.17}", instead));
    return stops_push(world, platform, said, {"-c", "a"});
  };
  EXPECT_TRUE(is_refused("4.0.16}", {"nfs of cluster b", "cannot go back from 4.0.17 to 4.0.16"}));
  EXPECT_TRUE(is_refused("4.2.0}", {"cannot skip a minor"}));
  EXPECT_TRUE(is_refused("4.0.17, namespace: nas}", {"`namespace: nfs-storage`"}));
  EXPECT_TRUE(world.run({"render"}).is(1, {"cannot move from the namespace nfs-storage to nas"}));
  EXPECT_TRUE(is_refused("4.0.17}, cilium: {}", {"adds cilium", "add -c b"}));

  // A version that never got there can be taken back.
  world.rewrite(replace_all(file, "4.0.17", "4.0.99"));
  EXPECT_TRUE(apply_with(world, {"--push", "-c", "a", "--no-wait"}).is(0, {"4.0.17 -> 4.0.99"}));
  world.rewrite(replace_all(file, "4.0.17", "4.0.18"));
  ASSERT_TRUE(world.converges({"--push"}));
  EXPECT_EQ(live(world, nfs_pods, "b")["metadata"]["labels"]["helm.sh/chart"],
            "nfs-subdir-external-provisioner-4.0.18");

  world.fault({"hang", "b-cp-1"});
  EXPECT_TRUE(is_refused("4.0.17}", {"cannot go back from 4.0.18"}));
}

TEST_P(Push, KeepsACrdAndOverwritesNothingOfSomeoneElses) {
  const std::string shop = "shop: {manifests: shop}";
  World world(fleet(shop) + second_cluster(fmt::format("components: {{{}}}", web_chart)),
              {.files = {{"shop/crd.yaml", database_crd}, {"shop/web.yaml", deployment("web")}}});
  Platform platform(world);
  ASSERT_TRUE(world.converges({"--push"}));
  const Ref photos = {"example.net/v1", "Database", "default", "photos"};
  world.kube("a").create(
      parse_yaml("{apiVersion: example.net/v1, kind: Database, metadata: {name: photos, namespace: "
                 "default}}"));

  Value theirs = parse_yaml(deployment("mail"));
  theirs.at("metadata").set("namespace", "shop");
  world.kube("a").create(theirs);
  write_file(world.path("shop/mail.yaml"), deployment("mail"));
  EXPECT_TRUE(stops_push(world, platform, {"Deployment shop/mail, which slipway did not make"},
                         {"-c", "b"}));
  remove_path(world.path("shop/mail.yaml"));

  remove_path(world.path("shop/crd.yaml"));
  ASSERT_TRUE(world.converges({"--push"}));
  world.edit(shop, "");
  ASSERT_TRUE(world.converges({"--push"}));
  EXPECT_TRUE(live(world, {"apps/v1", "Deployment", "shop", "web"}).is_null());
  EXPECT_FALSE(live(world, photos).is_null());

  const std::string other = is_flux() ? "argocd" : "flux";
  world.edit("10.2.0.0/24},", "10.2.0.0/24}, engine: " + other + ",");
  EXPECT_TRUE(stops_push(world, platform, {"cluster b", "would uninstall"}, {"-c", "a"}));
  world.edit(" engine: " + other + ",", "");

  world.fault({"hang", "b-cp-1"});
  world.edit(web_chart, "");
  EXPECT_TRUE(
      stops_push(world, platform, {"cannot be asked", "--allow-data-loss b"}, {"-c", "a"}, 2));
}

TEST_P(Push, TakesTheUsersExtraAlongToANewFolder) {
  World world(fleet(""));
  Platform platform(world);
  write_file(world.path("gitops/clusters/a/extra/shop.yaml"),
             "{apiVersion: v1, kind: ConfigMap, metadata: {name: shop, namespace: default}}\n");
  platform.push("Add a setting");
  ASSERT_TRUE(world.converges({"--push"}));
  world.pass(2min);
  const Ref shop = {"v1", "ConfigMap", "default", "shop"};
  const Value uid = live(world, shop)["metadata"]["uid"];
  ASSERT_FALSE(uid.is_null());

  world.edit("engine:", "dir: deploy, engine:");
  EXPECT_TRUE(stops_push(world, platform, {"ConfigMap default/shop", "git mv gitops deploy"}));
  // Until its root has moved, the engine would see the old folder empty.
  make_directories(world.path("deploy/clusters/a"));
  platform.git({"mv", "gitops/clusters/a/extra", "deploy/clusters/a/extra"});
  platform.git({"commit", "--message", "Move half"});
  EXPECT_TRUE(stops_push(world, platform, {"gitops/clusters/a/extra on main lacks it"}));
  platform.git({"reset", "--keep", "HEAD~"});

  platform.git({"mv", "gitops", "deploy"});
  platform.git({"commit", "--message", "Move"});
  ASSERT_TRUE(world.converges({"--push"}));
  world.pass(5min);
  EXPECT_EQ(live(world, shop)["metadata"]["uid"], uid);
}

TEST_P(Push, MovesComponentsFromAHubToItsSpokeWithoutInstallingThemAgain) {
  World world(fleet("") +
              second_cluster(fmt::format("hub: a, engine: none, components: {{{}4.0.18}}, {}}}",
                                         nfs_at, web_chart)));
  Platform platform(world);
  ASSERT_TRUE(world.converges({"--push"}));
  const Value uid = live(world, web_pods, "b")["metadata"]["uid"];
  world.edit("engine: none, ", "");
  EXPECT_TRUE(stops_push(world, platform, {"changes the engine of", "add -c b"}, {"-c", "a"}));
  EXPECT_TRUE(world.run({"render"}).is(1, {"nfs of cluster b moves to another engine"}));

  // A push that fails leaves the hub held, until the file is put back.
  platform.git({"config", "commit.cleanup", "nonsense"});
  EXPECT_TRUE(apply_with(world, {"--push"}).is(1, {"git commit failed"}));
  platform.git({"config", "--unset", "commit.cleanup"});
  world.edit("hub: a, ", "hub: a, engine: none, ");
  EXPECT_THAT(world.planned(), testing::Contains("delete hold web"));
  ASSERT_TRUE(world.converges({"--push"}));
  const Value released = live(world, declaration("b-web"));
  EXPECT_FALSE(released["spec"]["suspend"].is_true());
  EXPECT_FALSE(released["metadata"]["annotations"].contains("argocd.argoproj.io/sync-options"));

  world.edit("engine: none, ", "");
  EXPECT_THAT(world.planned(), testing::Contains("update move web"));
  ASSERT_TRUE(world.converges({"--push"}));
  world.pass(5min);
  EXPECT_EQ(live(world, web_pods, "b")["metadata"]["uid"], uid);
  EXPECT_TRUE(live(world, web_pods, "a").is_null());
  EXPECT_TRUE(live(world, nfs_pods, "a").is_null());
  for (const std::string name : {"b-web", "b-nfs", "b-extra"}) {
    EXPECT_TRUE(live(world, declaration(name), "a").is_null()) << name;
    EXPECT_FALSE(live(world, declaration(name), "b").is_null()) << name;
  }
  EXPECT_TRUE(live(world, declaration("b-hub-namespaces")).is_null());
  EXPECT_TRUE(
      live(world, {"helm.toolkit.fluxcd.io/v2", "HelmRelease", "flux-system", "b-web"}).is_null());

  world.edit("1.0.0}", "1.0.0}, via: hub");
  ASSERT_TRUE(world.converges({"--push"}));
  world.pass(5min);
  EXPECT_EQ(live(world, web_pods, "b")["metadata"]["uid"], uid);
  EXPECT_TRUE(live(world, declaration("b-web"), "b").is_null());
}

INSTANTIATE_TEST_SUITE_P(Both, Push, testing::Values("argocd", "flux"),
                         [](const auto& each) { return each.param; });

TEST(FluxPush, NamesTheObjectsOfACrdThatNothingProtects) {
  World world(one_node_fleet("components: {shop: {manifests: shop}}", gitops_keys("flux")),
              {.files = {{"shop/crd.yaml", database_crd}, {"shop/web.yaml", deployment("web")}}});
  Platform platform(world);
  ASSERT_TRUE(world.converges({"--push"}));
  world.kube("a").create(
      parse_yaml("{apiVersion: example.net/v1, kind: Database, metadata: {name: photos, namespace: "
                 "default}}"));
  // As a tree from before CRDs were marked has left it.
  world.kube("a").patch(
      {"apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "databases.example.net"},
      parse_yaml("metadata: {annotations: {kustomize.toolkit.fluxcd.io/prune: null}}"));
  remove_path(world.path("shop/crd.yaml"));
  EXPECT_TRUE(
      stops_push(world, platform, {"default/photos", "--allow-data-loss a"}, {"--no-wait"}, 2));
}

TEST(SecondFleet, OverwritesTheFirstOnesTreeNeitherInTheCloneNorInTheRemote) {
  World world(one_node_fleet("components: {}", gitops_keys("argocd")));
  Platform platform(world);
  ASSERT_TRUE(world.run({"render"}).is(0));
  platform.push("Render");
  world.edit("name: site", "name: staging");
  const Words said = {"the fleet staging would overwrite", "the fleet site generated",
                      "gitops.dir"};
  EXPECT_TRUE(world.run({"render"}).is(1, said));
  EXPECT_TRUE(world.run({"plan"}).is(1, said));
  remove_path(world.path("gitops"));
  EXPECT_TRUE(stops_push(world, platform, said));
  EXPECT_THAT(world.proxmox_writes(), testing::IsEmpty());
  world.edit("engine:", "dir: staging, engine:");
  EXPECT_TRUE(world.run({"plan"}).is(0, {"a push adds"}));
}

}  // namespace
}  // namespace slipway::test
