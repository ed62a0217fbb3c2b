#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/yaml.hpp"
#include "tests/lab_programs/rig.hpp"

namespace slipway::lab {
namespace {

constexpr const char* unknown_kind =
    "---\n{apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: {name: pool}}\n";
constexpr const char* late =
    R"(namespace: default, annotations: {argocd.argoproj.io/sync-wave: "1"})";

/// `changes` is a merge patch in YAML.
std::string application(const std::string& name, const std::string& changes = "{}") {
  Value object = parse_yaml(fmt::format(R"(
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: {0}, namespace: argocd}}
spec:
  project: default
  destination: {{name: in-cluster, namespace: default}}
  source: {{repoURL: "{1}", targetRevision: main, path: {0}}}
  syncPolicy: {{automated: {{prune: true, selfHeal: true}}}}
)",
                                        name, repository_url));
  kube::merge_patch(object, parse_yaml(changes));
  return "---\n" + to_yaml(object);
}

class Argo : public Rig {
 protected:
  Argo() {
    home->install("argo-cd", "argocd", "{dex: {enabled: false}, notifications: {enabled: false}}");
    pass(10s);
  }
  static kube::Ref app(const std::string& name) {
    return {"argoproj.io/v1alpha1", "Application", "argocd", name};
  }
  void start(const std::string& name, const std::string& changes = "{}") {
    home->apply(application(name, changes));
    pass(20s);
  }
  void refresh(const std::string& name) {
    home->patch(app(name), "metadata: {annotations: {argocd.argoproj.io/refresh: normal}}");
    pass(20s);
  }
  std::string status(const std::string& name) { return to_json(home->get(app(name))["status"]); }
  bool has(const std::string& name) {
    return !home->get({"v1", "ConfigMap", "default", name}).is_null();
  }
};

TEST_F(Argo, SeesACommitOnlyWhenItPollsOrIsAskedAndHealsDrift) {
  commit({{"a/all.yaml", config_map("one")}});
  start("a");
  EXPECT_EQ(home->get(app("a"))["status"]["sync"]["status"], "Synced");
  commit({{"a/all.yaml", config_map("two")}});
  pass(1min);
  EXPECT_FALSE(has("two"));
  pass(2min);
  EXPECT_TRUE(has("two"));
  EXPECT_FALSE(has("one"));
  commit({{"a/more.yaml", config_map("three")}});
  refresh("a");
  home->patch({"v1", "ConfigMap", "default", "three"}, "data: {a: edited, own: kept}");
  pass(1min);
  EXPECT_EQ(home->get({"v1", "ConfigMap", "default", "three"})["data"],
            parse_yaml("{a: b, own: kept}"));
}

TEST_F(Argo, OneUnknownKindFailsTheWholeSyncAndTheCommitIsThenGivenUp) {
  commit({{"a/all.yaml", config_map("one") + unknown_kind}});
  start("a");
  EXPECT_THAT(status("a"), HasSubstr("one or more synchronization tasks are not valid"));
  pass(10min);
  home->install("metallb", "metallb-system");
  pass(10min);
  EXPECT_THAT(status("a"), HasSubstr("retried 5 times"));
  EXPECT_FALSE(has("one"));
}

TEST_F(Argo, UnlimitedRetriesStayOnTheBadCommitUnlessTheyRefresh) {
  commit({{"a/all.yaml", unknown_kind}, {"b/all.yaml", unknown_kind}});
  start("a", "spec: {syncPolicy: {retry: {limit: -1}}}");
  start("b", "spec: {syncPolicy: {retry: {limit: -1, refresh: true}}}");
  commit({{"a/all.yaml", config_map("one")}, {"b/all.yaml", config_map("two")}});
  pass(10min);
  EXPECT_FALSE(has("one"));
  EXPECT_TRUE(has("two"));
}

TEST_F(Argo, WavesWaitForAChildApplicationOnlyWithAHealthScript) {
  commit({{"a/all.yaml", application("child") + config_map("one", late)},
          {"child/all.yaml", deployment("stuck", "ImagePullBackOff")}});
  start("a");
  EXPECT_TRUE(has("one"));
  home->patch({"v1", "ConfigMap", "argocd", "argocd-cm"}, R"(data:
    resource.customizations.health.argoproj.io_Application: "return {status = obj.status.health.status}")");
  commit({{"a/more.yaml", config_map("two", late)}});
  refresh("a");
  EXPECT_THAT(status("a"), HasSubstr("waiting for healthy state of argoproj.io/Application/child"));
  EXPECT_FALSE(has("two"));
  commit({{"child/all.yaml", deployment("stuck")}});
  refresh("child");
  EXPECT_TRUE(has("two"));
}

TEST_F(Argo, AHealthScriptHasNoStringLibrary) {
  home->patch({"v1", "ConfigMap", "argocd", "argocd-cm"}, R"(data:
    resource.customizations.health.ConfigMap: "return {status = string.lower('X') and 'Healthy'}")");
  commit({{"a/all.yaml", config_map("one")}});
  start("a");
  EXPECT_EQ(home->get(app("a"))["status"]["health"]["status"], "Unknown");
}

TEST_F(Argo, DeletesOnlyWithTheFinalizerAndNeverWhatIsGuarded) {
  const std::string guarded =
      "namespace: default, annotations: {argocd.argoproj.io/sync-options: "
      "'Prune=false,Delete=false'}";
  commit({{"a/all.yaml", config_map("one") + config_map("kept", guarded)},
          {"b/all.yaml", config_map("two")}});
  start("a", "metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}");
  start("b");
  commit({{"a/all.yaml", config_map("one")}});
  refresh("a");
  home->api.remove(app("a"));
  home->api.remove(app("b"));
  pass(20s);
  EXPECT_TRUE(home->get(app("a")).is_null());
  EXPECT_FALSE(has("one"));
  EXPECT_TRUE(has("kept") && has("two"));
}

TEST_F(Argo, RefusesWhatItsProjectOrItsCredentialsDoNotAllow) {
  commit({{"a/all.yaml", config_map("one")}});
  remotes.require("git.example.net", {.password = "right"});
  start("a", "spec: {project: other}");
  EXPECT_THAT(status("a"), HasSubstr("project other which does not exist"));
  start("a");
  EXPECT_THAT(status("a"), HasSubstr("authentication required"));
  home->apply(fmt::format(R"(
apiVersion: v1
kind: Secret
metadata: {{name: git, namespace: argocd, labels: {{argocd.argoproj.io/secret-type: repository}}}}
stringData: {{url: "{}", username: me, password: right}})",
                          repository_url));
  refresh("a");
  EXPECT_TRUE(has("one"));
}

TEST_F(Argo, ALargeCrdNeedsServerSideApplyAndPodSecurityHolds) {
  start("a",
        R"(spec: {source: {repoURL: "https://charts.external-secrets.io", chart: external-secrets,
                               targetRevision: 2.6.0}})");
  EXPECT_THAT(status("a"), HasSubstr("may not be more than 262144 bytes"));
  start("b", R"(spec: {source: {repoURL: "https://metallb.github.io/metallb", chart: metallb,
                               targetRevision: 0.16.1}})");
  EXPECT_EQ(home->get(app("b"))["status"]["health"]["status"], "Progressing");
  EXPECT_THAT(home->api.list({"v1", "Event"}).back()["message"].text(),
              HasSubstr("violates PodSecurity"));
}

TEST_F(Argo, ReachesASpokeOnlyWithItsRegisteredCredential) {
  TestCluster spoke(backend, clock, "192.0.2.2");
  spoke.apply(R"(
{apiVersion: v1, kind: ServiceAccount, metadata: {name: hub, namespace: default}}
---
{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
 metadata: {name: hub, namespace: default, annotations: {kubernetes.io/service-account.name: hub}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: hub},
 roleRef: {kind: ClusterRole, name: cluster-admin},
 subjects: [{kind: ServiceAccount, name: hub, namespace: default}]})");
  const auto enrol = [&](const std::string& token) {
    home->apply(fmt::format(R"(
apiVersion: v1
kind: Secret
metadata: {{name: spoke, namespace: argocd, labels: {{argocd.argoproj.io/secret-type: cluster}}}}
stringData:
  name: spoke
  server: https://192.0.2.2:6443
  config: '{{"bearerToken": "{}", "tlsClientConfig": {{"caData": "{}"}}}}')",
                            token, base64_encode(spoke.config.ca_certificate)));
    pass(20s);
  };
  commit({{"a/all.yaml", config_map("one")}});
  start("a", "spec: {destination: {name: spoke}}");
  EXPECT_THAT(status("a"), HasSubstr("no clusters with this name: spoke"));
  enrol("stale");
  EXPECT_THAT(status("a"), HasSubstr("Unauthorized"));
  enrol(*base64_decode(spoke.get({"v1", "Secret", "default", "hub"})["data"]["token"].text()));
  EXPECT_FALSE(spoke.get({"v1", "ConfigMap", "default", "one"}).is_null());
  EXPECT_FALSE(has("one"));
}

TEST_F(Argo, DoesNothingWhileATaintKeepsItsControllerOffTheNode) {
  home->patch({"v1", "Node", "", "one"}, "spec: {taints: [{key: closed, effect: NoExecute}]}");
  pass(10s);
  commit({{"a/all.yaml", config_map("one")}});
  start("a");
  EXPECT_EQ(status("a"), "null");
}

}  // namespace
}  // namespace slipway::lab
