// What holds under both Argo CD and Flux.
#include "base/json.hpp"
#include "tests/delivery/support.hpp"
#include "tests/harness/platform/platform.hpp"

namespace slipway::test {
namespace {

using lab::kube::Ref;

constexpr const char* podinfo =
    "podinfo: {chart: {repo: 'https://charts.example.net', name: podinfo, version: 1.0.0}}";
const Ref podinfo_pods = {"apps/v1", "Deployment", "podinfo", "podinfo"};

std::string with_values(const std::string& values) {
  return replace_all(podinfo, "1.0.0}", "1.0.0}, values: " + values);
}

class Engine : public testing::TestWithParam<std::string> {
 protected:
  [[nodiscard]] static bool is_flux() { return GetParam() == "flux"; }
  [[nodiscard]] static std::string fleet(const std::string& components,
                                         const std::string& more_clusters = {}) {
    return one_node_fleet("components: {" + components + "}", gitops_keys(GetParam())) +
           more_clusters;
  }
  [[nodiscard]] static std::string spoke(const std::string& keys) {
    return "  b: {network: {subnet: 10.2.0.0/24}, controlPlane: {count: 1}, hub: a, " + keys +
           "}\n";
  }
  /// The names of the engine's objects in cluster a.
  static Words engine_objects(World& world) {
    const std::vector<Ref> kinds =
        is_flux() ? std::vector<Ref>{{"kustomize.toolkit.fluxcd.io/v1", "Kustomization"},
                                     {"helm.toolkit.fluxcd.io/v2", "HelmRelease"},
                                     {"source.toolkit.fluxcd.io/v1", "GitRepository"},
                                     {"source.toolkit.fluxcd.io/v1", "HelmRepository"}}
                  : std::vector<Ref>{{"argoproj.io/v1alpha1", "Application"},
                                     {"argoproj.io/v1alpha1", "AppProject"}};
    Words names;
    for (const Ref& kind : kinds) {
      for (const Value& each : world.kube("a").list(kind))
        names.push_back(each["metadata"]["name"].text());
    }
    return names;
  }
};

TEST_P(Engine, AChangeIsDoneOnlyOnceItRunsAndAFailureGivesThePodsReason) {
  World world(fleet(podinfo));
  Platform platform(world);
  ASSERT_TRUE(world.converges({"--push"}));

  world.rewrite(fleet(with_values("{replicaCount: 2}")));
  const Duration start = world.clock().elapsed();
  ASSERT_TRUE(world.converges({"--push"}));
  EXPECT_EQ(live(world, podinfo_pods)["status"]["availableReplicas"], Value(2));
  EXPECT_LT(world.clock().elapsed() - start, 50s) << "the engine was left to poll";

  world.rewrite(
      fleet(with_values("{podAnnotations: {lab.slipway.dev/waiting: ImagePullBackOff}}")));
  EXPECT_TRUE(apply_for(world, 1min, {"--push"}).is(1, {"podinfo", "ImagePullBackOff"}));
  world.rewrite(fleet(podinfo));
  ASSERT_TRUE(world.converges({"--push"}));

  world.rewrite(fleet(""));
  ASSERT_TRUE(world.converges({"--push"}));
  EXPECT_TRUE(live(world, podinfo_pods).is_null());
}

TEST_P(Engine, WhatGitHasTakenOverIsNeverWrittenAgainUnlessItIsGone) {
  World world(fleet("cilium: {}"));
  Platform platform(world);
  ASSERT_TRUE(world.converges({"--push"}));
  world.rewrite(fleet(std::string("cilium: {values: {operator: {replicas: 2}}}, ") + podinfo));
  ASSERT_TRUE(world.run({"render"}).is(0));
  platform.push("Change the CNI and add a component");
  world.pass(4min);
  EXPECT_EQ(
      live(world, {"apps/v1", "Deployment", "kube-system", "cilium-operator"})["spec"]["replicas"],
      Value(2));
  EXPECT_FALSE(live(world, podinfo_pods).is_null());
  EXPECT_TRUE(world.plans_nothing());

  const std::string home = is_flux() ? "flux-system" : "argocd";
  lab::kube::Api api = world.kube("a");
  for (const char* kind : {"StatefulSet", "Deployment"}) {
    for (const Value& each : api.list({"apps/v1", kind, home})) api.remove(Ref::of(each));
  }
  EXPECT_THAT(world.planned(), testing::ElementsAre("create component " + GetParam()));
  EXPECT_TRUE(world.converges());
}

TEST_P(Engine, TheRootFollowsANewRevision) {
  World world(fleet(podinfo));
  Platform platform(world);
  ASSERT_TRUE(world.converges({"--push"}));
  platform.git({"switch", "--create", "trial"});
  world.rewrite(
      replace_all(fleet(with_values("{replicaCount: 2}")), "engine:", "revision: trial, engine:"));
  ASSERT_TRUE(world.converges({"--push"}));
  EXPECT_EQ(live(world, podinfo_pods)["status"]["availableReplicas"], Value(2));
}

TEST_P(Engine, NoWaitStopsOnceTheEngineHasItsRoot) {
  World world(fleet(with_values("{podAnnotations: {lab.slipway.dev/waiting: ImagePullBackOff}}")));
  Platform platform(world);
  ASSERT_TRUE(world.converges({"--push", "--no-wait"}));
  world.pass(2min);
  EXPECT_TRUE(world.run({"status"}).is(0, {"not healthy", "ImagePullBackOff"}));
}

TEST_P(Engine, AClusterCanLeaveItsEngineButNotSwapIt) {
  World world(fleet(podinfo));
  Platform platform(world);
  ASSERT_TRUE(world.converges({"--push"}));
  const Value uid = live(world, podinfo_pods)["metadata"]["uid"];
  const std::string other = is_flux() ? "argocd" : "flux";
  world.edit("engine: " + GetParam(), "engine: " + other);
  EXPECT_TRUE(apply_with(world, {"--push"}).is(1, {"would uninstall", "engine: none"}));

  world.edit("components:", "engine: none, components:");
  ASSERT_TRUE(world.converges({"--push"}));
  world.pass(30s);
  EXPECT_THAT(engine_objects(world), testing::Each(testing::Not(testing::StartsWith("a-"))));
  world.edit("engine: none, ", "");
  ASSERT_TRUE(world.converges({"--push"}));
  EXPECT_EQ(live(world, podinfo_pods)["metadata"]["uid"], uid);
}

TEST_P(Engine, AHubDeliversToABareSpokeAndLetsGoOfItWhenItIsDestroyed) {
  World world(
      fleet("", spoke(std::string("engine: none, components: {cilium: {}, ") + podinfo + "}")));
  Platform platform(world);
  EXPECT_TRUE(
      apply_with(world, {"--push", "-c", "b"}).is(1, {"the hub a of cluster b has not been"}));
  ASSERT_TRUE(world.converges({"--push"}));
  EXPECT_EQ(live(world, podinfo_pods, "b")["status"]["availableReplicas"], Value(1));
  EXPECT_TRUE(live(world, podinfo_pods, "a").is_null());
  const Ref credential = is_flux() ? Ref{"v1", "Secret", "flux-system", "b-kubeconfig"}
                                   : Ref{"v1", "Secret", "argocd", "cluster-b"};
  EXPECT_FALSE(live(world, credential).is_null());

  ASSERT_TRUE(world.run({"destroy", "-c", "b", "--yes", "--allow-data-loss", "b"}).is(0));
  world.pass(30s);
  EXPECT_THAT(engine_objects(world), testing::Each(testing::Not(testing::StartsWith("b-"))));
  EXPECT_TRUE(live(world, credential).is_null());
  EXPECT_TRUE(world.run({"plan", "--exit-code", "-c", "a"}).is(0));
}

INSTANTIATE_TEST_SUITE_P(Both, Engine, testing::Values("argocd", "flux"),
                         [](const auto& each) { return each.param; });

TEST(Trap, AHubThatIsDownBlocksOnlyWhatItDelivers) {
  const std::string spoke =
      "  b: {network: {subnet: 10.2.0.0/24}, controlPlane: {count: 1}, hub: a, "
      "components: {metrics-server: {via: hub}, ";
  const std::string hub = one_node_fleet("components: {}",
                                         "gitops: {repo: 'gitea@git.example.net:me/site.git', "
                                         "sshKey: {env: KEY}, knownHosts: {env: HOSTS}}");
  World world(hub + spoke + "}}\n");
  Platform platform(world);
  ASSERT_TRUE(world.converges({"--push"}));
  world.fault({"hang", "a-cp-1"});
  world.rewrite(hub + spoke + podinfo + "}}\n");
  EXPECT_TRUE(apply_with(world, {"--push", "-c", "b"})
                  .is(1, {"what runs in cluster a is unknown", "engine-on-a"}));
  EXPECT_EQ(live(world, podinfo_pods, "b")["status"]["availableReplicas"], Value(1));
  EXPECT_TRUE(
      world.run({"status", "-c", "b", "--json"}).json()["clusters"][0]["healthy"].is_true());
}

TEST(Trap, AStaleConditionBlocksNothingAndOnlyAStalledReleaseIsResetOnce) {
  World world(one_node_fleet(std::string("components: {metrics-server: {}, ") + podinfo + "}",
                             gitops_keys("flux")));
  Platform platform(world);
  ASSERT_TRUE(world.converges({"--push"}));
  const Ref release = {"helm.toolkit.fluxcd.io/v2", "HelmRelease", "flux-system", "a-podinfo"};
  std::vector<Value> resets;
  // Whatever Flux does, slipway is shown the conditions of a release that has given up.
  world.on_http = [&](const HttpRequest& request) {
    HttpResponse response = world.site().send(request);
    if (!contains(request.url, "/helmreleases/")) return response;
    if (request.method == "PATCH") resets.push_back(parse_json(request.body));
    if (!request.url.ends_with("/a-podinfo")) return response;
    Value stalled = parse_json(response.body);
    stalled.at("status").set("conditions", parse_json(R"([
        {"type": "Ready", "status": "False", "reason": "InstallFailed", "message": "context deadline exceeded"},
        {"type": "Stalled", "status": "True", "reason": "RetriesExceeded"}])"));
    response.body = to_json(stalled);
    return response;
  };
  ASSERT_TRUE(world.converges());
  ASSERT_EQ(resets.size(), 1U);
  world.pass(5s);
  const Value status = live(world, release)["status"];
  const Value token = resets[0]["metadata"]["annotations"]["reconcile.fluxcd.io/requestedAt"];
  EXPECT_EQ(status["lastHandledResetAt"], token);
  EXPECT_EQ(status["lastHandledForceAt"], token);
}

}  // namespace
}  // namespace slipway::test
