#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/unifi/simulator.hpp"
#include "tests/lab_programs/rig.hpp"

namespace slipway::lab {
namespace {

constexpr const char* address_pool = R"(
apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata: {name: main, namespace: metallb}
spec: {addresses: [192.0.2.100-192.0.2.101]})";
constexpr const char* advertisement =
    "{apiVersion: metallb.io/v1beta1, kind: L2Advertisement, metadata: {name: all, namespace: "
    "metallb}}";

std::string secret(const std::string& ns, const std::string& name, const std::string& keys) {
  return fmt::format(
      "{{apiVersion: v1, kind: Secret, metadata: {{name: {}, namespace: {}}}, stringData: {}}}",
      name, ns, keys);
}

class Operators : public Rig {
 protected:
  std::string address_of(const std::string& ns, const std::string& service) {
    return home->get({"v1", "Service", ns, service})["status"]["loadBalancer"]["ingress"][0]["ip"]
        .text();
  }
  inside::Door door(int port) { return frontage.door_at(*Ipv4::parse("192.0.2.100"), port); }
};

TEST_F(Operators, APodWaitsForItsSecretAndTalosRefusesSysModule) {
  home->install("grafana", "grafana", "admin: {existingSecret: admin}");
  home->install("cilium", "kube-system");
  pass(10s);
  EXPECT_EQ(waiting_reason("grafana"), "CreateContainerConfigError");
  EXPECT_EQ(waiting_reason("cilium"), "RunContainerError");
  home->apply(secret("grafana", "admin", "{admin-user: a, admin-password: b}"));
  pass(10s);
  EXPECT_EQ(waiting_reason("grafana"), "");
}

TEST_F(Operators, AWebhookRefusesUntilItsPodRuns) {
  home->install("metallb", "metallb",
                "controller: {podAnnotations: {lab.slipway.dev/waiting: ErrImagePull}}");
  pass(10s);
  EXPECT_THAT([&] { home->apply(address_pool); },
              testing::ThrowsMessage<kube::ApiError>(HasSubstr("failed calling webhook")));
  home->install("metallb", "metallb");
  pass(10s);
  EXPECT_NO_THROW(home->apply(address_pool));
}

TEST_F(Operators, AnIngressAnswersOnceAnnouncedAndIsTrustedOnceIssued) {
  for (const char* chart : {"metallb", "traefik"}) home->install(chart, chart);
  home->install("cert-manager", "cert-manager", "crds: {enabled: true}");
  home->install(
      "web", "web",
      "service: {type: LoadBalancer, annotations: {metallb.io/loadBalancerIPs: 192.0.2.9}}");
  pass(10s);
  home->apply(address_pool);
  home->apply(R"(
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata: {name: acme}
spec:
  acme:
    server: https://acme.example/directory
    solvers: [{dns01: {cloudflare: {apiTokenSecretRef: {name: dns, key: token}}}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: web, annotations: {cert-manager.io/cluster-issuer: acme}}
spec:
  tls: [{hosts: [a.example], secretName: web}]
  rules:
    - {host: a.example, http: {paths: [{backend: {service: {name: web, port: {number: 80}}}}]}}
    - {host: b.example, http: {paths: [{backend: {service: {name: web, port: {number: 81}}}}]}})");
  pass(20s);
  EXPECT_EQ(address_of("traefik", "traefik"), "192.0.2.100");
  EXPECT_EQ(address_of("web", "web"), "") << "its address is in no pool";
  EXPECT_THROW(door(443), TransportError);
  home->apply(advertisement);
  pass(10s);
  for (const auto& [host, status] : {std::pair{"a", 200}, {"b", 503}, {"c", 404}}) {
    EXPECT_EQ(door(80).answer({.url = fmt::format("http://{}.example/", host)}).status, status);
  }
  EXPECT_THAT(door(443).certified, testing::IsEmpty());
  home->apply(secret("cert-manager", "dns", "{token: x}"));
  pass(10s);
  EXPECT_THAT(door(443).certified, testing::ElementsAre("a.example"));
}

TEST_F(Operators, DopplerSecretsNeedTheTokenAndTheNamespace) {
  services = [](const HttpRequest& request) {
    if (find_header(request.headers, "Authorization") != "Bearer right") return HttpResponse{401};
    return HttpResponse{.body = R"({"A": "one", "B": "two"})"};
  };
  const std::string ns = "doppler-operator-system";
  home->install("doppler-kubernetes-operator", "kube-system");
  pass(6s);
  home->apply(R"(
apiVersion: secrets.doppler.com/v1alpha1
kind: DopplerSecret
metadata: {name: a, namespace: doppler-operator-system}
spec:
  tokenSecret: {name: token}
  managedSecret: {name: out, namespace: web}
  secrets: [A]
  processors: {A: {type: plain, asName: a}})");
  const auto outcome = [&](const std::string& yaml) {
    home->apply(yaml);
    pass(50s);
    return home
        ->get({"secrets.doppler.com/v1alpha1", "DopplerSecret", ns,
               "a"})["status"]["conditions"][0]["message"]
        .text();
  };
  EXPECT_THAT(outcome(secret(ns, "token", "{serviceToken: wrong}")), HasSubstr("401"));
  EXPECT_THAT(outcome(secret(ns, "token", "{serviceToken: right}")),
              HasSubstr(R"(namespaces "web" not found)"));
  EXPECT_EQ(outcome("{apiVersion: v1, kind: Namespace, metadata: {name: web}}"), "");
  EXPECT_EQ(home->get({"v1", "Secret", "web", "out"})["data"],
            Value::map({{"a", base64_encode("one")}}));
}

TEST_F(Operators, AnExternalSecretWaitsUntilItsStoreHasLoggedIn) {
  bool has_role = false;
  services = [&](const HttpRequest& request) {
    if (request.url.ends_with("/v1/auth/site/login") && has_role) {
      return HttpResponse{.body = R"({"auth": {"client_token": "t"}})"};
    }
    if (!request.url.ends_with("/v1/kv/data/a/b") ||
        find_header(request.headers, "X-Vault-Token") != "t") {
      return HttpResponse{403};
    }
    return HttpResponse{.body = R"({"data": {"data": {"key": "value"}}})"};
  };
  home->install("external-secrets", "eso");
  pass(10s);
  home->apply(R"(
apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata: {name: vault}
spec:
  provider:
    vault:
      server: https://vault.example
      path: kv
      auth: {kubernetes: {mountPath: site, role: r, serviceAccountRef: {name: external-secrets, namespace: eso}}}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: out, namespace: default}
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: vault}
  data: [{secretKey: a, remoteRef: {key: a/b, property: key}}])");
  const kube::Ref wish{"external-secrets.io/v1", "ExternalSecret", "default", "out"};
  const kube::Ref made{"v1", "Secret", "default", "out"};
  pass(10s);
  EXPECT_EQ(readiness(wish), R"(False: ClusterSecretStore "vault" is not ready)");
  has_role = true;
  pass(80s);
  EXPECT_EQ(home->get(made)["data"]["a"], base64_encode("value"));
  home->api.remove(wish);
  pass(4s);
  EXPECT_TRUE(home->get(made).is_null());
}

TEST_F(Operators, ExternalDnsTouchesOnlyItsOwnRecordsInItsZones) {
  unifi::Simulator gateway;
  gateway.add(
      "static-dns",
      parse_yaml("{key: theirs.lan.example, record_type: A, value: 192.0.2.7, enabled: true}"));
  services = [&](const HttpRequest& request) { return gateway.handle(request); };
  home->install("metallb", "metallb");
  home->install("external-dns", "dns",
                R"({policy: sync, domainFilters: [lan.example], provider: {name: webhook,
    webhook: {env: [{name: UNIFI_HOST, value: "https://unifi.example"}, {name: UNIFI_API_KEY, value: lab-unifi-key}]}}})");
  home->install("web", "web", R"(service: {type: LoadBalancer, annotations: {
    external-dns.alpha.kubernetes.io/hostname: "mine.lan.example,theirs.lan.example,other.example"}})");
  pass(10s);
  home->apply(address_pool);
  pass(80s);
  EXPECT_THAT(gateway.resolve("mine.lan.example"),
              testing::ElementsAre(*Ipv4::parse("192.0.2.100")));
  EXPECT_THAT(gateway.resolve("other.example"), testing::IsEmpty());
  home->api.remove({"v1", "Service", "web", "web"});
  pass(80s);
  EXPECT_THAT(gateway.resolve("mine.lan.example"), testing::IsEmpty());
  EXPECT_THAT(gateway.resolve("theirs.lan.example"),
              testing::ElementsAre(*Ipv4::parse("192.0.2.7")));
}

TEST_F(Operators, TheCloudControllerInitialisesOnlyANodeWhoseVmHasItsUuid) {
  services = [](const HttpRequest& request) {
    if (contains(request.url, "/config"))
      return HttpResponse{.body = R"({"data": {"smbios1": "uuid=id-one"}})"};
    return HttpResponse{.body = R"({"data": [{"vmid": 100, "name": "one", "node": "pve1"},
                                             {"vmid": 101, "name": "two", "node": "pve1"}]})"};
  };
  home->set_nodes({"one", "two"});
  pass(4s);
  for (const char* name : {"one", "two"}) {
    home->patch({"v1", "Node", "", name},
                "spec: {taints: [{key: node.cloudprovider.kubernetes.io/uninitialized, effect: "
                "NoSchedule}]}");
  }
  home->install("proxmox-cloud-controller-manager", "kube-system", "existingConfigSecret: cloud");
  home->apply(secret("kube-system", "cloud",
                     R"({config.yaml: "clusters: [{url: 'https://192.0.2.9', region: r}]"})"));
  pass(20s);
  EXPECT_EQ(home->get({"v1", "Node", "", "one"})["spec"],
            parse_yaml("providerID: proxmox://r/100"));
  EXPECT_EQ(home->get({"v1", "Node", "", "two"})["spec"]["taints"].size(), 1U);
}

TEST_F(Operators, LonghornNeedsIscsiAndItsVolumesDegradeWithANode) {
  home->set_nodes({"one", "two"});
  machines["one"].extensions = machines["two"].extensions = std::vector<std::string>();
  home->install("longhorn", "longhorn", "persistence: {defaultClassReplicaCount: 2}");
  home->install("grafana", "grafana", "persistence: {enabled: true}");
  pass(20s);
  EXPECT_EQ(waiting_reason("longhorn-manager"), "CrashLoopBackOff");
  const auto is_served = [&] {
    return home->get({"apps/v1", "Deployment", "grafana", "grafana"})["status"].contains(
        "readyReplicas");
  };
  EXPECT_FALSE(is_served());
  machines["one"].extensions = machines["two"].extensions = {"siderolabs/iscsi-tools"};
  pass(40s);
  EXPECT_TRUE(is_served());
  const auto robustness = [&] {
    return home->api.list({"longhorn.io/v1beta2", "Volume"}).at(0)["status"]["robustness"];
  };
  EXPECT_EQ(robustness(), "healthy");
  home->set_nodes({"one"});
  pass(90s);
  home->set_nodes({"one", "two"});
  pass(20s);
  EXPECT_EQ(robustness(), "degraded");
  pass(80s);
  EXPECT_EQ(robustness(), "healthy");
}

TEST_F(Operators, CephIsHealthyOnlyWithThreeNodesWhoseNamedDisksExist) {
  home->set_nodes({"one", "two", "three"});
  machines["one"].free_disks = machines["two"].free_disks = {{"/dev/a"}};
  machines["three"].free_disks = {{"/dev/other"}};
  home->install("rook-ceph", "rook");
  pass(6s);
  home->install("rook-ceph-cluster", "rook",
                "cephClusterSpec: {security: {cephx: {csi: {keyType: aes256k}}}, storage: "
                "{useAllDevices: false, devices: [{name: /dev/a}]}}");
  const auto ceph = [&] {
    pass(80s);
    return home->get({"ceph.rook.io/v1", "CephCluster", "rook", "rook"})["status"]["ceph"];
  };
  EXPECT_TRUE(ceph()["details"].contains("TOO_FEW_OSDS"));
  machines["three"].free_disks = {{"/dev/a"}};
  EXPECT_TRUE(ceph()["details"].contains("TOO_FEW_OSDS")) << "nothing has prompted it to look";
  for (const Value& pod : home->api.list(
           {"v1", "Pod", "rook"}, {.labels = "lab.slipway.dev/program=rook-ceph-operator"})) {
    home->api.remove(kube::Ref::of(pod));
  }
  EXPECT_EQ(ceph()["health"], "HEALTH_OK");
  machines["one"].folders.clear();
  EXPECT_EQ(ceph()["health"], "HEALTH_OK") << "the other monitors rebuild its store";
  home->set_nodes({"one", "two"});
  // The operator may be on the node that went, and reports again once it has been moved.
  pass(6min);
  const Value short_of_one = ceph();
  EXPECT_TRUE(short_of_one["details"].contains("OSD_DOWN"));
  EXPECT_TRUE(short_of_one["details"].contains("MON_DOWN"));
  machines["one"].folders.clear();
  EXPECT_EQ(ceph()["health"], "HEALTH_ERR");
}

}  // namespace
}  // namespace slipway::lab
