// Components that slipway installs itself.
#include "tests/delivery/support.hpp"

namespace slipway::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr const char* with_manifests = "components: {shop: {manifests: shop}}";
constexpr const char* with_chart =
    "components: {shop: {chart: {repo: 'https://charts.example.net', name: shop, version: 1.0.0}}}";

const lab::kube::Ref web = {"apps/v1", "Deployment", "shop", "web"};

constexpr const char* widgets = R"(---
apiVersion: example.net/v1
kind: Widget
metadata: {name: first}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.net}
spec:
  group: example.net
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
)";

constexpr const char* claim = R"(---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
)";

std::string hook_job(const std::string& name, const std::string& phases,
                     const std::string& pod_annotations = {}) {
  return "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: " + name +
         ", annotations: {helm.sh/hook: '" + phases +
         "'}}, spec: {backoffLimit: 0, template: {metadata: {annotations: {" + pod_annotations +
         "} }, spec: {restartPolicy: Never, containers: [{name: main, image: example.net/job}]} } "
         "} }\n";
}

/// The writes to Kubernetes, as "PATCH <path>".
void record_writes(World& world, Words& writes) {
  world.on_http = [&](const HttpRequest& request) {
    if (contains(request.url, ":6443") && request.method != "GET") {
      const std::string path = request.url.substr(request.url.find(":6443") + 5);
      writes.push_back(request.method + " " + path.substr(0, path.find('?')));
    }
    return world.site().send(request);
  };
}

TEST(NoEngine, InstallsUpdatesAndRemovesButKeepsWhatHoldsData) {
  World world(
      one_node_fleet(with_manifests),
      {.files = {{"shop/all.yaml", widgets + deployment("web") + deployment("old") + claim}}});
  EXPECT_THAT(world.planned(), testing::Contains("create component shop"));
  ASSERT_TRUE(world.converges());
  EXPECT_EQ(live(world, web)["status"]["availableReplicas"], Value(1));
  EXPECT_FALSE(live(world, {"example.net/v1", "Widget", "shop", "first"}).is_null());

  write_file(world.path("shop/all.yaml"), deployment("web", "annotations: {round: second}"));
  EXPECT_TRUE(world.run({"plan"}).is(0, {"- Deployment shop/old", "- Widget shop/first"}));
  ASSERT_TRUE(world.converges());
  EXPECT_EQ(live(world, web)["spec"]["template"]["metadata"]["annotations"]["round"].text(),
            "second");
  EXPECT_TRUE(live(world, {"apps/v1", "Deployment", "shop", "old"}).is_null());

  world.edit(with_manifests, "components: {}");
  EXPECT_THAT(world.planned(), ElementsAre("delete component shop"));
  ASSERT_TRUE(world.converges());
  EXPECT_TRUE(live(world, web).is_null());
  EXPECT_FALSE(live(world, {"v1", "PersistentVolumeClaim", "shop", "data"}).is_null());
  EXPECT_FALSE(live(world, {"v1", "Namespace", "", "shop"}).is_null());
  EXPECT_TRUE(world.kube("a").knows("example.net/v1", "Widget"));
}

TEST(NoEngine, RestoresWhatIsMissingAndLeavesWhatOthersChanged) {
  World world(one_node_fleet(with_manifests),
              {.files = {{"shop/all.yaml", deployment("web") + deployment("mail")}}});
  ASSERT_TRUE(world.converges());
  world.kube("a").patch(web, Value::map({{"spec", Value::map({{"replicas", 3}})}}));
  EXPECT_TRUE(world.plans_nothing());

  world.kube("a").remove({"apps/v1", "Deployment", "shop", "mail"});
  EXPECT_TRUE(world.run({"plan"}).is(0, {"Deployment shop/mail is missing"}));
  Words writes;
  record_writes(world, writes);
  ASSERT_TRUE(world.converges());
  EXPECT_THAT(writes, ElementsAre("PATCH /apis/apps/v1/namespaces/shop/deployments/mail"));
  EXPECT_EQ(live(world, web)["spec"]["replicas"], Value(3));
}

TEST(NoEngine, NeitherOverwritesNorDeletesAnObjectOfSomeoneElses) {
  World world(one_node_fleet(with_manifests), {.files = {{"shop/all.yaml", deployment("web")}}});
  ASSERT_TRUE(world.converges());
  Value theirs = live(world, web);
  theirs.set("metadata", Value::map({{"name", "mail"}, {"namespace", "shop"}})).erase("status");
  world.kube("a").create(theirs);
  write_file(world.path("shop/mail.yaml"), deployment("mail"));
  EXPECT_TRUE(apply_with(world).is(1, {"Deployment shop/mail, which slipway did not make"}));

  world.kube("a").remove(web);
  theirs.at("metadata").set("name", "web");
  world.kube("a").create(theirs);
  world.edit(with_manifests, "components: {}");
  ASSERT_TRUE(world.converges());
  EXPECT_FALSE(live(world, web).is_null());
}

TEST(NoEngine, AFailureGivesThePodsOwnReason) {
  World world(one_node_fleet(with_manifests), {.files = {{"shop/all.yaml", deployment("web")}}});
  ASSERT_TRUE(world.converges());
  const std::vector<std::pair<std::string, std::string>> cases = {
      {deployment("a", "annotations: {lab.slipway.dev/waiting: ImagePullBackOff}"),
       "ImagePullBackOff"},
      {deployment("b", "", "nodeSelector: {disk: none}"), "didn't match Pod's node affinity"},
      {deployment("c", "", "hostNetwork: true"), "violates PodSecurity"}};
  for (const auto& [manifest, reason] : cases) {
    write_file(world.path("shop/all.yaml"), manifest);
    EXPECT_TRUE(apply_with(world, {"--no-wait"}).is(0));
    world.pass(10s);
    EXPECT_TRUE(world.run({"status"}).is(0, {"not healthy", reason}));
  }
  EXPECT_TRUE(apply_with(world).is(1, {"gave up after 15m", "Deployment shop/c", "PodSecurity"}));

  world.edit("manifests: shop", "manifests: shop, podSecurity: privileged");
  ASSERT_TRUE(world.converges());
  const Value status = world.run({"status", "--json"}).json()["clusters"][0];
  EXPECT_TRUE(status["healthy"].is_true());
  EXPECT_EQ(status["components"],
            Value::list({Value::map({{"name", "shop"}, {"ready", true}, {"detail", nullptr}})}));
}

TEST(NoEngine, SecretsAreCheckedFirstRotatedAndNeverShown) {
  World world(one_node_fleet("components: {shop: {manifests: shop, secrets: {db: {password: {env: "
                             "DB_PASSWORD}}}}}"),
              {.files = {{"shop/all.yaml", deployment("web")}}});
  world.environment.erase("DB_PASSWORD");
  EXPECT_TRUE(apply_with(world).is(1, {"DB_PASSWORD"}));
  EXPECT_THAT(world.proxmox_writes(), testing::IsEmpty());

  for (const std::string password : {"first-hunter2", "second-hunter2"}) {
    world.environment["DB_PASSWORD"] = password;
    const Outcome applied = apply_with(world, {"-v"});
    ASSERT_TRUE(applied.is(0, {"the secrets of shop"}));
    EXPECT_THAT(applied.out + applied.err, Not(HasSubstr("hunter2")));
    EXPECT_EQ(secret_value(world, "shop", "db", "password"), password);
    EXPECT_TRUE(world.plans_nothing());
  }
  world.edit("db:", "database:");
  ASSERT_TRUE(world.converges());
  EXPECT_TRUE(live(world, {"v1", "Secret", "shop", "db"}).is_null());
  EXPECT_EQ(secret_value(world, "shop", "database", "password"), "second-hunter2");
}

TEST(NoEngine, RunsHooksInTheirPhaseAndKeepsAChartsRandomPassword) {
  ChartShelf shelf;
  const Files chart = {
      {"templates/web.yaml", deployment("web")},
      {"templates/hooks.yaml", hook_job("before", "pre-install") +
                                   hook_job("after", "post-install") +
                                   hook_job("migrate", "pre-upgrade") +
                                   hook_job("goodbye", "pre-delete") + hook_job("smoke", "test")},
      {"templates/secret.yaml",
       "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nimmutable: true\nimmutable: no\n"
       "stringData:\n  password: {{ randAlphaNum 16 | quote }}\n  version: v{{ .Chart.Version "
       "}}\n"}};
  shelf.publish("shop", "1.0.0", chart);
  shelf.publish("shop", "2.0.0", chart);
  World world(one_node_fleet(with_chart));
  shelf.serve(world);
  Words writes;
  record_writes(world, writes);
  const auto applied = [&] {
    Words names;
    for (const std::string& write : std::exchange(writes, {})) {
      if (write.starts_with("PATCH") && contains(write, "/shop/"))
        names.push_back(split(write, '/').back());
    }
    return names;
  };
  ASSERT_TRUE(world.converges());
  EXPECT_THAT(applied(), ElementsAre("before", "db", "web", "after"));
  const std::string password = secret_value(world, "shop", "db", "password");

  world.edit("version: 1.0.0", "version: 2.0.0");
  EXPECT_TRUE(world.run({"plan"}).is(0, {"chart shop 1.0.0 -> chart shop 2.0.0"}));
  ASSERT_TRUE(world.converges());
  EXPECT_THAT(applied(), ElementsAre("migrate", "db", "web"));
  EXPECT_EQ(secret_value(world, "shop", "db", "version"), "v2.0.0");
  EXPECT_EQ(secret_value(world, "shop", "db", "password"), password);

  world.rewrite(one_node_fleet("components: {}"));
  ASSERT_TRUE(world.converges());
  EXPECT_THAT(applied(), ElementsAre("goodbye"));
  EXPECT_THAT(world.kube("a").list({"batch/v1", "Job", "shop"}), testing::IsEmpty());
}

TEST(NoEngine, AChartThatCannotBeHadStopsTheApplyBeforeAnyVm) {
  ChartShelf shelf;
  shelf.publish("shop", "2.0.0",
                {{"templates/a.yaml", R"({{ required "give a colour" .Values.colour }})"}});
  World world(one_node_fleet(with_chart));
  shelf.serve(world);
  EXPECT_TRUE(apply_with(world).is(1, {"cannot fetch the chart shop 1.0.0"}));
  EXPECT_TRUE(world.run({"doctor"}).is(1, {"FAIL components"}));
  world.edit("version: 1.0.0", "version: 2.0.0");
  EXPECT_TRUE(apply_with(world).is(1, {"component shop of cluster a", "give a colour"}));
  world.environment["PATH"] = "/nowhere";
  EXPECT_TRUE(apply_with(world).is(1, {"helm: it is not on the PATH"}));
  EXPECT_THAT(world.proxmox_writes(), testing::IsEmpty());
}

TEST(NoEngine, AnUpdateThatIsCutShortAtAnyWriteEndsTheSame) {
  World world(one_node_fleet(with_manifests), {.files = {{"shop/all.yaml", deployment("web")}}});
  ASSERT_TRUE(world.converges());
  for (int allowed = 0; allowed < 4; ++allowed) {
    const std::string round = std::to_string(allowed);
    write_file(world.path("shop/all.yaml"),
               deployment("cut-" + round) + deployment("too-" + round));
    int writes = 0;
    world.on_http = [&](const HttpRequest& request) {
      const bool is_write = contains(request.url, ":6443") && request.method != "GET";
      if (is_write && ++writes > allowed + 1) throw Error("killed");
      HttpResponse response = world.site().send(request);
      if (is_write && writes > allowed) throw Error("killed");
      return response;
    };
    EXPECT_EQ(apply_with(world).status, allowed < 3 ? 1 : 0);
    world.on_http = {};
    // The file changes again before the next run, so only the record knows what was begun.
    write_file(world.path("shop/all.yaml"), deployment("web"));
    ASSERT_TRUE(world.converges());
    EXPECT_EQ(world.kube("a").list({"apps/v1", "Deployment", "shop"}).size(), 1U) << round;
  }
}

TEST(NoEngine, AClusterThatIsDownIsUnknownAndNotEmpty) {
  World world(one_node_fleet(with_manifests), {.files = {{"shop/all.yaml", deployment("web")}}});
  ASSERT_TRUE(world.converges());
  world.fault({"hang", "a-cp-1"});
  EXPECT_TRUE(world.run({"plan", "--exit-code"}).is(0, {"what runs in cluster a is unknown"}));
  EXPECT_TRUE(
      world.run({"status", "--json"}).json()["clusters"][0]["components"][0]["ready"].is_null());
  EXPECT_TRUE(world.run({"verify"}).is(1, {"FAIL api"}));
}

TEST(PrePull, EachNodePullsOnceAndNoPodIsLeft) {
  World world(one_node_fleet("prePull: [example.net/big:v1], workers: {w: {count: 1}}"));
  Words writes;
  record_writes(world, writes);
  const auto pods_made = [&] {
    const Words made = std::exchange(writes, {});
    return std::ranges::count(made, "POST /api/v1/namespaces/kube-system/pods");
  };
  ASSERT_TRUE(world.converges());
  EXPECT_EQ(pods_made(), 2);
  world.pass(5s);
  EXPECT_THAT(world.kube("a").list({"v1", "Pod"}, {"slipway.dev/pre-pull"}), testing::IsEmpty());
  world.edit("w: {count: 1}", "w: {count: 2}");
  ASSERT_TRUE(world.converges());
  EXPECT_EQ(pods_made(), 1);
  world.edit("big:v1", "big:v2");
  EXPECT_THAT(world.planned(), ElementsAre("create images prePull"));
}

}  // namespace
}  // namespace slipway::test
