#include <algorithm>
#include <random>
#include <set>
#include <span>

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "fleet/load/lock_format.hpp"
#include "secrets/stores.hpp"
#include "tests/gitops/fleets.hpp"
#include "tests/support/paths.hpp"

namespace slipway::gitops {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST(Resolve, AcceptsProvidersOutsideTheCatalogue) {
  const Platform k3s =
      platform_of(sample("{prometheus: {expose: {ingress: p.example.net}}}", "{" K3S "}"));
  EXPECT_EQ(unit_of(k3s, "prometheus-expose").objects.at(0)["spec"]["ingressClassName"].text(),
            "traefik");
  EXPECT_THAT(problems_of(fleet_text("{prometheus: {needs: [disks]}, disks: {" OWN "}}")),
              IsEmpty());
}

TEST(Resolve, GivesAUsersOwnComponentNoCatalogueBehaviour) {
  const fleet::Fleet fleet = sample("{cilium: {" OWN "}}");
  EXPECT_TRUE(fleet.clusters[0].node_needs.default_cni);
  const Unit unit = unit_of(platform_of(fleet), "cilium");
  EXPECT_FALSE(unit.bootstrap);
  EXPECT_EQ(unit.chart->values, Value::map());
  EXPECT_TRUE(unit.ready_needs_all_workloads);
}

TEST(Resolve, TakesVersionsFromTheFileThenTheLock) {
  fleet::Lock lock;
  lock.clusters["lab"].charts = {{"argocd", "9.0.0"}, {"alloy", "1.0.0"}};
  const std::string text = fleet_text("{alloy: {version: 1.2.0}, cilium: {}}", "{}",
                                      "{components: {argocd: {values: {dex: {enabled: true}}}}}");
  const fleet::Fleet fleet = load_sample(text, {.lock = lock});
  const std::map<std::string, std::string> expected = {
      {"alloy", "1.2.0"}, {"argocd", "9.0.0"}, {"cilium", "1.20.6"}};
  EXPECT_EQ(updated_lock(fleet).clusters.at("lab").charts, expected);
  const Chart engine = unit_of(platform_of(fleet), "argocd").chart.value();
  EXPECT_EQ(engine.version, "9.0.0");
  EXPECT_EQ(engine.values["dex"]["enabled"], Value(true));
}

TEST(Resolve, PutsWhatNodesNeedBeforeTheUsersSettings) {
  const std::string components = "{cilium: {}, longhorn: {}, metallb: {runOn: general}}";
  const std::string workers = "workers: {general: {disks: {d: {size: 9Gi, use: longhorn}}}}";
  const fleet::Fleet talos =
      sample(components, "{" + workers + ", talos: {patches: [{machine: {sysctls: {a: b}}}]}}");
  const fleet::Node& worker = talos.clusters[0].nodes.at(1);
  EXPECT_THAT(worker.talos.extensions, Contains("siderolabs/iscsi-tools"));
  EXPECT_EQ(worker.labels.at("node.longhorn.io/create-default-disk"), "config");
  EXPECT_EQ(worker.labels.at("slipway.dev/pool"), "general");
  EXPECT_THAT(talos.clusters[0].nodes[0].labels, IsEmpty());
  EXPECT_FALSE(talos.clusters[0].node_needs.kube_proxy);
  const Value& annotations = worker.talos.annotations;
  EXPECT_EQ(parse_json(annotations["node.longhorn.io/default-disks-config"].text()),
            parse_yaml("[{name: d, path: /var/mnt/d, allowScheduling: true}]"));
  EXPECT_EQ(worker.talos.patches.size(), 1);
  EXPECT_EQ(talos.clusters[0].workers[0].talos.annotations, annotations);

  const fleet::Fleet k3s =
      sample(components, "{" K3S ", " + workers + ", k3s: {config: {disable: traefik}}}");
  const fleet::CloudInitSettings& settings = k3s.clusters[0].cloud_init;
  EXPECT_THAT(settings.k3s_config["disable"].to_strings(),
              ElementsAre("traefik", "servicelb", "local-storage"));
  EXPECT_FALSE(k3s.clusters[0].node_needs.default_cni);
  EXPECT_THAT(settings.user_data["packages"].to_strings(), Contains("open-iscsi"));
  const Unit longhorn = unit_of(platform_of(k3s), "longhorn");
  ASSERT_EQ(longhorn.adjustments.size(), 3);
  EXPECT_EQ(longhorn.adjustments[0]["metadata"]["annotations"], annotations);
}

TEST(Platform, FitsCephIntoSmallNodesAndRefusesThoseThatAreTooSmall) {
  const auto with = [](const std::string& size) {
    return fleet_text("{rook-ceph: {}}", "{workers: {general: {" + size +
                                             ", disks: {osd: {size: 50Gi, use: ceph}}}}}");
  };
  const auto requests = [&](const std::string& size) {
    return unit_of(platform_of(load_sample(with(size))), "rook-ceph-cluster")
        .chart.value()
        .values["cephClusterSpec"]["resources"]["osd"]["requests"];
  };
  EXPECT_EQ(requests("cores: 2, memory: 4Gi"), parse_yaml("{memory: 1536Mi, cpu: 250m}"));
  EXPECT_EQ(requests("cores: 4, memory: 8Gi"), Value());
  EXPECT_THAT(problems_of(with("memory: 3Gi")).at(0).problem, HasSubstr("needs 2.5Gi of memory"));
}

TEST(Platform, WarnsOfAnUntestedKubernetesAndOfSmallNodes) {
  EXPECT_THAT(platform_of(sample("{cilium: {}}", "{kubernetes: v1.37.1}")).warnings,
              ElementsAre(HasSubstr("is untested beyond Kubernetes 1.36")));
  EXPECT_EQ(sample("{cilium: {}}").clusters.at(0).kubernetes.minor, 36);
  EXPECT_THAT(
      platform_of(sample("{kube-prometheus-stack: {}}", "{workers: {general: {memory: 2Gi}}}"))
          .warnings,
      ElementsAre(HasSubstr("needs a node with 4Gi and 2 cores")));
  EXPECT_THAT(platform_of(sample("{kube-prometheus-stack: {}}")).warnings, IsEmpty());
}

TEST(Platform, OnlyWarnsOfAKubernetesThatTheLockAlreadyHasBesideTheChart) {
  const fleet::LoadOptions options{
      .lock = fleet::Lock{
          .clusters = {
              {"lab", {.kubernetes = Version{1, 30, 1}, .charts = {{"gateway-api", "1.9.0"}}}}}}};
  EXPECT_THAT(
      platform_of(
          load_sample(fleet_text("{gateway-api: {}}", "{talos: {version: v1.12.6}}"), options))
          .warnings,
      ElementsAre(HasSubstr("needs Kubernetes 1.31 or newer")));
}

TEST(Platform, RookTakesOnlyItsOwnDisks) {
  const fleet::Fleet fleet =
      sample("{rook-ceph: {values: {toolbox: {enabled: true}, logLevel: DEBUG}}}",
             "{workers: {general: {memory: 8Gi, cores: 4, disks: {osd: {size: 9Gi, use: ceph}, "
             "raw: {size: 9Gi, use: raw}}}}}");
  const Platform platform = platform_of(fleet);
  const Value values = unit_of(platform, "rook-ceph-cluster").chart->values;
  const Value& storage = values["cephClusterSpec"]["storage"];
  EXPECT_EQ(storage["useAllDevices"], Value(false));
  std::set<std::string> devices;
  for (const Value& node : storage["nodes"].items()) {
    const auto& disks = fleet.clusters[0].find_node(node["name"].text())->machine.disks;
    ASSERT_EQ(node["devices"].size(), 1);
    EXPECT_EQ(node["devices"][0]["name"].text(),
              "/dev/disk/by-id/wwn-" + disks[0].options.at("wwn"));
    EXPECT_THAT(disks[0].options.at("wwn"), testing::MatchesRegex("0x5[0-9a-f]{15}"));
    EXPECT_FALSE(disks[1].options.contains("wwn"));
    devices.insert(node["devices"][0]["name"].text());
  }
  EXPECT_EQ(devices.size(), 3);
  EXPECT_TRUE(values.contains("toolbox") && !values.contains("logLevel"));
  EXPECT_EQ(unit_of(platform, "rook-ceph").chart->values, parse_yaml("logLevel: DEBUG"));
}

TEST(Platform, PinsAddressesInAPoolOfTheirOwn) {
  const Platform platform =
      platform_of(sample("{metallb: {}, alloy: {expose: {loadBalancer: 10.0.1.205}}, grafana: "
                         "{expose: {loadBalancer: auto},"
                         " values: {service: {port: 3000}}}}",
                         "{network: {loadBalancers: 10.0.1.200-10.0.1.210}}"));
  const std::vector<Value> pools = unit_of(platform, "metallb-config").objects;
  EXPECT_EQ(pools.at(0)["spec"],
            parse_yaml("addresses: [10.0.1.200-10.0.1.204, 10.0.1.206-10.0.1.209]"));
  EXPECT_EQ(pools.at(1)["spec"],
            parse_yaml("{addresses: [10.0.1.205/32, 10.0.1.210/32], autoAssign: false}"));
  const Unit grafana = unit_of(platform, "grafana");
  EXPECT_EQ(grafana.chart->values["service"],
            parse_yaml("{port: 3000, type: LoadBalancer, annotations: {metallb.io/loadBalancerIPs: "
                       "10.0.1.210}}"));
  EXPECT_EQ(grafana.exposures.at(0).port, 3000);
  EXPECT_EQ(grafana.ready.back().expected, "10.0.1.210");
  EXPECT_THAT(grafana.depends_on, ElementsAre("metallb-config"));

  const Exposure exposure =
      unit_of(platform_of(example("hub-and-spokes"), "prod"), "prometheus").exposures.at(0);
  EXPECT_EQ(exposure.dns + " " + exposure.srv,
            "prometheus-prod.lan.example.net _prometheus._tcp.lan.example.net");
  EXPECT_EQ(exposure.port, 9090);
}

TEST(Trap, NoTaintStrandsWhatComesFirst) {
  const Value tolerant = parse_yaml(
      "[{key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}]");
  const Value flux = unit_of(platform_of(example("k3s-rancher"), "k8s"), "flux").chart->values;
  for (const char* part : {"cli", "sourceController", "kustomizeController", "helmController"}) {
    EXPECT_EQ(flux[part]["tolerations"], tolerant) << part;
    EXPECT_EQ(flux[part]["nodeSelector"]["node-role.kubernetes.io/control-plane"], Value("true"));
  }
  const Platform tainted =
      platform_of(sample("{}", "{workers: {general: {taints: ['gpu=yes:NoSchedule']}}}"));
  EXPECT_EQ(unit_of(tainted, "argocd").chart->values["global"]["tolerations"], tolerant);

  // The cloud controller starts before the engine and the store, with a Secret from slipway.
  const Platform platform = platform_of(everything(), "flux");
  const std::vector<Unit>& units = platform.units;
  EXPECT_THAT(mapped(std::span(units).first(5), &Unit::name),
              ElementsAre("cilium", "proxmox-ccm", "coredns", "flux", "gateway-api"));
  EXPECT_EQ(std::ranges::count_if(units, &Unit::bootstrap), 5);
  EXPECT_EQ(units[1].secrets.at(0).route, SecretRoute::api);
  EXPECT_THAT(to_json(units[1].chart->values["tolerations"]), HasSubstr("uninitialized"));
  EXPECT_EQ(units[1].chart->values["dnsPolicy"], "Default");
  // An older chart has no such value.
  const Unit older =
      unit_of(platform_of(sample("{proxmox-ccm: {version: 0.2.27}}", "{" K3S "}")), "proxmox-ccm");
  EXPECT_THAT(to_json(older.adjustments.at(0)), HasSubstr("uninitialized"));
}

TEST(Platform, ASecretTravelsThroughAStoreOnlyIfAllOfItLivesThere) {
  struct Case {
    const char* stores;
    const char* keys;
    SecretRoute route;
  };
  const std::vector<Case> cases = {
      {"", "k: {openbao: 'a/b#c'}", SecretRoute::api},
      {"external-secrets: {},", "k: {openbao: 'a/b#c'}", SecretRoute::external_secret},
      {"external-secrets: {},", "k: {doppler: A}", SecretRoute::external_secret},
      {"external-secrets: {},", "k: {doppler: A}, l: {env: B}", SecretRoute::api},
      {"external-secrets: {}, doppler-operator: {},", "k: {doppler: A}",
       SecretRoute::doppler_secret},
      {"doppler-operator: {},", "k: {doppler: A}, l: {doppler: A}", SecretRoute::api},
      {"doppler-operator: {},", "k: {openbao: 'a/b#c'}", SecretRoute::api},
  };
  for (const Case& c : cases) {
    const std::string secrets = std::string("{secrets: {s: {") + c.keys + "}}}";
    const Platform platform = platform_of(sample(
        std::string("{") + c.stores + " alloy: " + secrets + ", cilium: " + secrets + "}", "{}",
        "{secrets: {doppler: {project: p}, openbao: {address: 'https://bao.example.net', mount: "
        "kv}}}"));
    const Unit first = unit_of(platform, c.route == SecretRoute::api ? "alloy" : "alloy-secrets");
    EXPECT_EQ(first.secrets.at(0).route, c.route) << c.stores << c.keys;
    EXPECT_EQ(unit_of(platform, "cilium").secrets.at(0).route, SecretRoute::api);
  }
}

TEST(Trap, DopplerComesAfterItsTokenAndBeforeItsConsumers) {
  const Platform platform = platform_of(example("ha-platform"), "main");
  const SecretNeed token = unit_of(platform, "doppler-operator").secrets.at(0);
  EXPECT_EQ(token.route, SecretRoute::api);
  EXPECT_EQ(token.keys.at(0).name + " " + token.keys[0].ingredients.at(0).ref.name,
            "serviceToken DOPPLER_SERVICE_TOKEN");
  const Unit secrets = unit_of(platform, "cert-manager-secrets");
  EXPECT_THAT(secrets.depends_on, ElementsAre("doppler-operator"));
  EXPECT_EQ(secrets.namespaces.at(0).name, "cert-manager");
  EXPECT_EQ(secrets.objects.at(0)["spec"]["tokenSecret"]["name"].text(), token.name);
  EXPECT_THAT(unit_of(platform, "cert-manager").depends_on, Contains("cert-manager-secrets"));
}

Value composed(const SecretKey& key) {
  return parse_json(compose(key, [](const Ingredient& ingredient) {
                      const bool is_ca = ingredient.kind == Ingredient::Kind::spoke_ca;
                      return Secret(is_ca ? "CA" : "\"" + ingredient.name + "\"\n");
                    }).reveal());
}

TEST(Platform, HasMetricsServerVerifyKubeletsUnlessItHasRunWithout) {
  fleet::LoadOptions options;
  const auto arguments = [&] {
    const fleet::Fleet fleet = fleet::load_text(
        secrets::fleet_schema(),
        "{version: 1, name: f, proxmox: {storage: s}, clusters: {a: {network: {subnet: "
        "10.0.0.0/24}, controlPlane: {count: 1}, components: {metrics-server: {}}}}}",
        options);
    return unit_of(platform_of(fleet, "a"), "metrics-server").chart->values["args"].to_strings();
  };
  EXPECT_THAT(arguments(), testing::IsEmpty());
  options.running["a"].charts["metrics-server"] = "3.13.1";
  EXPECT_THAT(arguments(), ElementsAre("--kubelet-insecure-tls"));
}

TEST(Platform, DescribesOpenBaoProxmoxAndHubCredentials) {
  const fleet::Fleet fleet = everything();
  const Platform hub = platform_of(fleet, "argo");

  EXPECT_THAT(hub.openbao->read_paths, ElementsAre("dns/cloudflare"));
  EXPECT_THAT(hub.openbao->confined.at("argocd"), ElementsAre("slipway/all/argo/spokes/*"));
  EXPECT_EQ(unit_of(hub, "external-secrets-config").objects.at(0)["roleRef"]["name"].text(),
            "system:auth-delegator");
  const SecretNeed csi = unit_of(hub, "proxmox-csi-secrets").secrets.at(0);
  EXPECT_EQ(csi.store_path, "slipway/all/argo/secrets/csi-proxmox/proxmox-csi");
  EXPECT_EQ(composed(csi.keys.at(0))["clusters"][0]["token_secret"].text(), "\"proxmox-csi\"\n");
  EXPECT_EQ(hub.proxmox_roles.size(), 2);
  EXPECT_EQ(hub.buckets.at(0).bucket, "rancher");
  EXPECT_THAT(hub.warnings, ElementsAre(HasSubstr("retired")));

  const Handover argo = platform_of(fleet, "argo-spoke").handovers.at(0);
  const SecretNeed& entry = argo.registration.value().hub_secret;
  EXPECT_EQ(argo.host, "argo");
  EXPECT_EQ(entry.store_path, "slipway/all/argo/spokes/argo-spoke");
  EXPECT_EQ(composed(entry.keys.at(2))["tlsClientConfig"],
            parse_yaml("{insecure: false, caData: CA}"));
  const Handover flux = platform_of(fleet, "flux-spoke").handovers.at(0);
  EXPECT_EQ(composed(flux.registration.value().hub_secret.keys.at(0))["clusters"][0]["cluster"],
            parse_yaml("{server: 'https://10.77.13.2:6443', certificate-authority-data: CA}"));
  EXPECT_EQ(
      platform_of(example("cluster-api"), "edge").handovers.at(0).registration->hub_secret.route,
      SecretRoute::api);
}

TEST(Platform, GitCredentialsGoToNoOtherServer) {
  const std::string components =
      "{near: {git: {repo: 'https://git.example.net/a.git'}}, far: {git: {repo: "
      "'https://git.example.org/a.git'}}}";
  const std::string top = "{gitops: {password: {env: P}}}";
  const Platform platform = platform_of(sample(components, "{}", top));
  std::vector<std::string> urls;
  for (const SecretNeed& secret : platform.handovers.at(0).secrets) {
    if (secret.keys.at(1).name == "url") urls.push_back(secret.keys[1].ingredients.at(0).name);
  }
  EXPECT_THAT(urls,
              ElementsAre("https://git.example.net/me/home.git", "https://git.example.net/a.git"));
  const Tree tree = render(sample(components, "{engine: flux}", top));
  EXPECT_TRUE(object_in(tree, "GitRepository", "lab-near")["spec"].contains("secretRef"));
  EXPECT_FALSE(object_in(tree, "GitRepository", "lab-far")["spec"].contains("secretRef"));
}

TEST(Platform, WithoutAnEngineSlipwayDeliversAll) {
  const fleet::Fleet fleet = sample("{argocd: {}}", "{engine: none}");
  const Platform platform = platform_of(fleet);
  ASSERT_EQ(platform.units.size(), 1);
  EXPECT_EQ(platform.units[0].deliverer, Deliverer::slipway);
  EXPECT_FALSE(platform.units[0].bootstrap);
  EXPECT_THAT(platform.handovers, IsEmpty());
  EXPECT_THAT(render(fleet), IsEmpty());
}

/// Random subsets of everything, with random needs and deliverers.
TEST(Platform, IsInOrderAndIndependentOfItsHubForAnyFleetThatLoads) {
  Value file = parse_yaml(read_file(test::source_path("tests/gitops/fleets/everything.yaml")));
  const Value all = file["x-everything"];
  file.at("clusters").erase("argo-spoke");
  file.at("clusters").erase("flux-spoke");
  file.at("clusters").at("flux").erase("components");
  file.erase("components");
  file.at("clusters").at("argo").set("hub", "flux");
  std::mt19937 random(4);
  int loaded = 0;
  for (int round = 0; round < 20; ++round) {
    Value components = Value::map();
    for (const Value::Entry& entry : all.entries()) {
      if (random() % 20 == 0) continue;
      Value component = entry.value;
      if (random() % 20 == 0) component.set("via", "hub");
      if (random() % 15 == 0) component.at("needs").push(all.entries()[random() % all.size()].key);
      components.set(entry.key, component);
    }
    file.at("clusters").at("argo").set("components", components);
    fleet::Fleet fleet;
    try {
      fleet = load_sample(to_yaml(file));
    } catch (const InputError&) {
      continue;
    }
    ++loaded;
    const Platform platform = platform_of(fleet, "argo");
    std::map<std::string, Deliverer> earlier;
    for (const Unit& unit : platform.units) {
      for (const std::string& name : unit.depends_on) {
        ASSERT_TRUE(earlier.contains(name)) << round << ": " << unit.name << " needs " << name;
        EXPECT_TRUE(unit.deliverer == Deliverer::hub || earlier[name] != Deliverer::hub) << round;
      }
      EXPECT_TRUE(earlier.emplace(unit.name, unit.deliverer).second);
    }
  }
  EXPECT_GE(loaded, 3);
}

}  // namespace
}  // namespace slipway::gitops
