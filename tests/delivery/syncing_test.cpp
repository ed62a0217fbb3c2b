// What a push does, how soon, and what slipway says of it.
#include "tests/delivery/support.hpp"
#include "tests/harness/platform/platform.hpp"

namespace slipway::test {
namespace {

constexpr const char* bad_image = "{podAnnotations: {lab.slipway.dev/waiting: ImagePullBackOff}}";

class Syncing : public testing::TestWithParam<std::string> {
 protected:
  /// cert-manager's chart has a hook that waits for its pods, and `shop` comes after it.
  static std::string fleet(const std::string& shop, const std::string& cert_manager = "{}") {
    return one_node_fleet(
        "workers: {spare: {count: 1, taints: ['spare:NoSchedule']}, main: {count: 1}}, "
        "components: {cilium: {}, cert-manager: {values: " +
            cert_manager + "}, " +
            "shop: {chart: {repo: 'https://charts.example.net', name: shop, version: 1.0.0}, "
            "values: " +
            shop + "}}",
        gitops_keys(GetParam()));
  }
  void SetUp() override {
    ASSERT_TRUE(world.converges({"--push"}));
    world.pass(1min);
  }
  /// As someone who only pushes.
  void push_and_wait(const std::string& text, Duration wait) {
    world.rewrite(text);
    ASSERT_TRUE(world.run({"render"}).is(0));
    platform.push("Change the fleet");
    world.pass(wait);
  }
  Value ready_pods(const std::string& name) {
    return live(world, {"apps/v1", "Deployment", name, name})["status"]["availableReplicas"];
  }
  Value row(const std::string& name) {
    const Value status = world.run({"status", "--json"}).json();
    for (const Value& component : status["clusters"][0]["components"].items()) {
      if (component["name"] == name) return component;
    }
    return {};
  }

  World world{fleet("{}")};
  Platform platform{world};
};

TEST_P(Syncing, TakesTheFixOfARefusedValueWithinAMinute) {
  push_and_wait(fleet("{replicas: -1}"), 6min);
  ASSERT_EQ(row("shop")["ready"], Value(false)) << row("shop");
  EXPECT_TRUE(world.run({"status"}).is(0, {"not healthy", "greater than or equal to 0"}));
  push_and_wait(fleet("{replicas: 2}"), 1min);
  EXPECT_EQ(ready_pods("shop"), Value(2));
}

TEST_P(Syncing, TakesTheFixOfAHangingRolloutWithinAMinute) {
  push_and_wait(fleet("{}", bad_image), 3min);
  ASSERT_THAT(row("cert-manager")["detail"].text(), testing::HasSubstr("ImagePullBackOff"));
  push_and_wait(fleet("{}", "{replicaCount: 2}"), 1min);
  EXPECT_EQ(ready_pods("cert-manager"), Value(2));
}

TEST_P(Syncing, ARootThatWaitsForAnUnhealthyUnitIsNotFailing) {
  push_and_wait(fleet("{}", bad_image), 10min);
  for (int look = 0; look < 12; ++look) {
    world.pass(11s);
    ASSERT_TRUE(row("root")["ready"].is_true()) << row("root");
  }
}

TEST_P(Syncing, GoesOnWhileANodeIsDown) {
  world.fault({"stop", "a-spare-1"});
  world.pass(2min);
  ASSERT_EQ(row("cilium")["ready"], Value(false));
  push_and_wait(fleet("{replicas: 2}"), 1min);
  EXPECT_EQ(ready_pods("shop"), Value(2));
}

TEST_P(Syncing, AFailingExtraMakesTheClusterUnhealthyAndApplySaysSo) {
  for (const char* name : {"root", "namespaces", "extra"})
    EXPECT_TRUE(row(name)["ready"].is_true()) << name;
  const std::string file = world.path("gitops/clusters/a/extra/thing.yaml");
  write_file(file,
             "{apiVersion: example.net/v1, kind: Thing, metadata: {name: a, namespace: default}}");
  platform.push("Add a kind that nothing serves");
  EXPECT_TRUE(world.run({"plan"}).is(
      0, {"extra of cluster a holds Thing default/a, and nothing there serves"}));
  EXPECT_TRUE(apply_with(world).is(1, {"failing to sync extra", "Thing", "unhealthy"}));
  EXPECT_EQ(row("extra")["ready"], Value(false));
  EXPECT_TRUE(world.run({"status"}).is(0, {"not healthy"}));
  remove_path(file);
  platform.push("Take it back");
  EXPECT_TRUE(world.converges());
  EXPECT_TRUE(row("extra")["ready"].is_true());
}

TEST_P(Syncing, ThePlanShowsVersionsAndValuesAndMasksWhatLooksSecret) {
  world.rewrite(replace_all(fleet("{replicas: 2, demoPassword: {public: hunter2}}"),
                            "version: 1.0.0", "version: 1.1.0"));
  const Outcome plan = world.run({"plan"});
  EXPECT_TRUE(plan.is(0, {"shop: version: 1.0.0 -> 1.1.0", "shop: values.replicas: (none) -> 2",
                          "shop: values.demoPassword: (none) -> (secret)"}));
  EXPECT_FALSE(contains(plan.out, "hunter2"));
}

TEST_P(Syncing, AKindThatNothingServesIsRefusedBeforeThePush) {
  write_file(world.path("things/a.yaml"),
             "{apiVersion: example.net/v1, kind: Thing, metadata: {name: a}}");
  world.edit("cilium: {}", "cilium: {}, things: {manifests: things}");
  EXPECT_TRUE(apply_with(world, {"--push"})
                  .is(1, {"nothing there serves the kind Thing of example.net/v1"}));
  EXPECT_FALSE(platform.remote_file("gitops/generated/a/things/objects.yaml"));
  write_file(
      world.path("things/crd.yaml"),
      "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: "
      "things.example.net}, spec: {group: example.net, names: {kind: Thing}}}");
  EXPECT_FALSE(contains(world.run({"plan"}).err, "serves"));
}

INSTANTIATE_TEST_SUITE_P(, Syncing, testing::Values("argocd", "flux"),
                         [](const auto& test) { return test.param; });

class ChangedSecret : public testing::TestWithParam<std::string> {};

TEST_P(ChangedSecret, RestartsTheWorkloadsThatReadItAndNoOthers) {
  World world(one_node_fleet("components: {cloudflared: {token: {env: TUNNEL}}, grafana: {}}",
                             GetParam() == "none" ? "" : gitops_keys(GetParam())));
  const Platform platform(world);
  const Words flags = GetParam() == "none" ? Words() : Words{"--push"};
  ASSERT_TRUE(world.converges(flags));
  const auto pod_of = [&](const std::string& name) {
    world.pass(1min);
    const std::vector<Value> pods = world.kube("a").list({"v1", "Pod", name});
    EXPECT_EQ(pods.size(), 1);
    return pods.at(0)["metadata"]["uid"];
  };
  const Value tunnel = pod_of("cloudflared");
  const Value grafana = pod_of("grafana");
  world.environment["TUNNEL"] = "another-token";
  EXPECT_TRUE(world.run({"plan"}).is(0, {"restart", "~ Deployment cloudflared/cloudflared"}));
  ASSERT_TRUE(world.converges(flags));
  const Value restarted = pod_of("cloudflared");
  EXPECT_NE(restarted, tunnel);
  EXPECT_EQ(pod_of("grafana"), grafana);
  ASSERT_TRUE(world.converges(flags));
  EXPECT_EQ(pod_of("cloudflared"), restarted);
}

INSTANTIATE_TEST_SUITE_P(, ChangedSecret, testing::Values("argocd", "flux", "none"),
                         [](const auto& test) { return test.param; });

TEST(NoEngine, ThePlanShowsChangedValues) {
  World world(one_node_fleet("components: {grafana: {values: {replicas: 1}}}"));
  const Platform platform(world);
  ASSERT_TRUE(world.converges());
  world.edit("replicas: 1", "replicas: 2, adminPassword: hunter2");
  const Outcome plan = world.run({"plan"});
  EXPECT_TRUE(plan.is(0, {"values.replicas: 1 -> 2", "values.adminPassword: (none) -> (secret)"}));
  EXPECT_FALSE(contains(plan.out, "hunter2"));
}

}  // namespace
}  // namespace slipway::test
