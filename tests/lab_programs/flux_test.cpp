#include <fmt/core.h>

#include "base/text.hpp"
#include "tests/lab_programs/rig.hpp"

namespace slipway::lab {
namespace {

class Flux : public Rig {
 protected:
  Flux() {
    home->install("flux2", "flux-system");
    pass(6s);
    source("GitRepository", fmt::format("url: '{}', ref: {{branch: main}}", repository_url));
    source("HelmRepository", "url: 'https://c.example'");
  }
  void source(const std::string& kind, const std::string& spec) {
    home->apply(
        fmt::format("{{apiVersion: source.toolkit.fluxcd.io/v1, kind: {}, metadata: "
                    "{{name: site, namespace: flux-system}}, spec: {{interval: 1m, {}}}}}",
                    kind, spec));
  }
  kube::Ref kustomize(const std::string& name, const std::string& spec = "") {
    home->apply(fmt::format(R"(
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {{name: {0}, namespace: flux-system}}
spec: {{interval: 10m, prune: true, path: ./{0}, sourceRef: {{kind: GitRepository, name: site}}, {1}}}
)",
                            name, spec));
    pass(40s);
    return {"kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system", name};
  }
  kube::Ref release(const std::string& spec) {
    home->apply(fmt::format(R"(
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {{name: web, namespace: flux-system}}
spec: {{interval: 10m, timeout: 1m, releaseName: web, targetNamespace: web, {}
       chart: {{spec: {{chart: web, version: 1.0.0, sourceRef: {{kind: HelmRepository, name: site}}}}}}}}
)",
                            spec));
    pass(20s);
    return {"helm.toolkit.fluxcd.io/v2", "HelmRelease", "flux-system", "web"};
  }
  bool has(const std::string& name) {
    return !home->get({"v1", "ConfigMap", "default", name}).is_null();
  }
  void make_namespace() { home->apply("{apiVersion: v1, kind: Namespace, metadata: {name: web}}"); }
  Value web() { return home->get({"apps/v1", "Deployment", "web", "web"}); }
};

TEST_F(Flux, DependsOnHoldsOnlyBehindAKustomizationThatWaits) {
  commit({{"eager/all.yaml", deployment("eager", "ImagePullBackOff")},
          {"patient/all.yaml", deployment("patient", "ImagePullBackOff")},
          {"a/all.yaml", config_map("one")},
          {"b/all.yaml", config_map("two")}});
  kustomize("eager");
  const kube::Ref patient = kustomize("patient", "wait: true, timeout: 5m");
  kustomize("a", "dependsOn: [{name: eager}]");
  const kube::Ref b = kustomize("b", "dependsOn: [{name: patient}]");
  EXPECT_TRUE(has("one"));
  EXPECT_EQ(readiness(b), "False: dependency 'flux-system/patient' is not ready");
  pass(5min);
  EXPECT_THAT(readiness(patient), HasSubstr("timeout waiting for: [Deployment/default/patient"));
  commit({{"patient/all.yaml", deployment("patient")}});
  pass(3min);
  EXPECT_TRUE(has("two"));
}

TEST_F(Flux, OneUnknownKindOrMissingNamespaceStopsAllOfAKustomization) {
  commit({{"a/all.yaml",
           config_map("one") + "---\n{apiVersion: x.io/v1, kind: X, metadata: {name: x}}"},
          {"b/all.yaml", config_map("two") + config_map("homeless", "labels: {a: b}")}});
  EXPECT_THAT(readiness(kustomize("a")), HasSubstr(R"(no matches for kind "X")"));
  EXPECT_THAT(readiness(kustomize("b")), HasSubstr("namespace not specified"));
  EXPECT_FALSE(has("one") || has("two"));
  kustomize("b", "targetNamespace: default");
  EXPECT_TRUE(has("homeless"));
}

TEST_F(Flux, PrunesWhatLeavesGitUnlessItIsGuardedOrOrphaned) {
  commit({{"a/all.yaml", config_map("one") + config_map("two") + config_map("kept")},
          {"b/all.yaml", config_map("orphan")}});
  const kube::Ref a =
      kustomize("a", R"(patches: [{target: {name: kept}, patch: "{apiVersion: v1, kind: Any,
    metadata: {name: any, annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}}}"}])");
  const kube::Ref b = kustomize("b", "deletionPolicy: Orphan");
  commit({{"a/all.yaml", config_map("two")}});
  pass(90s);
  EXPECT_TRUE(!has("one") && has("two") && has("kept"));
  home->api.remove(a);
  home->api.remove(b);
  pass(10s);
  EXPECT_TRUE(!has("two") && has("orphan"));
  EXPECT_TRUE(home->get(a).is_null());
}

TEST_F(Flux, SshNeedsAUrlTheKeyAndTheHostKey) {
  commit({{"a/all.yaml", config_map("one")}});
  remotes.require("git.example.net", {.ssh_key = "key", .known_hosts = "git.example.net real"});
  const auto attempt = [&](const std::string& url, const std::string& keys) {
    home->apply(
        "{apiVersion: v1, kind: Secret, metadata: {name: git, namespace: flux-system}, "
        "stringData: " +
        keys + "}");
    source("GitRepository", "ref: {branch: main}, secretRef: {name: git}, url: " + url);
    pass(50s);
    return readiness({"source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", "site"});
  };
  const std::string url = "ssh://gitea@git.example.net/me/site.git";
  const std::string right = "{identity: key, known_hosts: git.example.net real}";
  EXPECT_THAT(attempt("'gitea@git.example.net:me/site.git'", right),
              HasSubstr("failed to parse url"));
  EXPECT_THAT(attempt(url, "{identity: key, known_hosts: git.example.net other}"),
              HasSubstr("knownhosts"));
  EXPECT_THAT(attempt(url, replace_all(right, "key", "other")),
              HasSubstr("unable to authenticate"));
  EXPECT_THAT(attempt(url, right), HasSubstr("True: stored artifact for revision 'main@sha1:"));
}

TEST_F(Flux, AStalledReleaseMovesOnlyForAResetWithTheSameToken) {
  const kube::Ref ref = release("");
  EXPECT_EQ(kube::condition_of(home->get(ref), "Stalled")["reason"], "RetriesExceeded");
  make_namespace();
  const auto annotate = [&](const char* requested, const char* reset) {
    home->patch(ref, fmt::format("metadata: {{annotations: {{reconcile.fluxcd.io/requestedAt: {}, "
                                 "reconcile.fluxcd.io/resetAt: {}}}}}",
                                 requested, reset));
    pass(20s);
  };
  pass(20min);
  annotate("one", "null");
  annotate("two", "other");
  EXPECT_TRUE(web().is_null());
  annotate("three", "three");
  EXPECT_THAT(readiness(ref), HasSubstr("True: Helm install succeeded"));
  EXPECT_EQ(home->get(ref)["status"]["lastHandledResetAt"], "three");
}

TEST_F(Flux, AReleaseRetriesUpgradesIgnoresDriftAndUninstalls) {
  const std::string retries = "install: {strategy: {name: RetryOnFailure, retryInterval: 1m}},";
  const kube::Ref ref = release(retries);
  make_namespace();
  pass(90s);
  EXPECT_THAT(readiness(ref), HasSubstr("True"));
  home->patch(kube::Ref::of(web()), "spec: {replicas: 3}");
  pass(20min);
  EXPECT_EQ(web()["spec"]["replicas"], 3);
  release(retries + "values: {podAnnotations: {lab.slipway.dev/waiting: ErrImagePull}},");
  pass(1min);
  EXPECT_THAT(readiness(ref), HasSubstr("False: Helm upgrade failed"));
  home->api.remove(ref);
  pass(10s);
  EXPECT_TRUE(web().is_null());
}

}  // namespace
}  // namespace slipway::lab
