#include "gitops/capi/objects.hpp"

#include <algorithm>
#include <random>
#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/diagnostics.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "fleet/model/cluster_api.hpp"
#include "fleet/model/ranges.hpp"
#include "gitops/platform.hpp"
#include "nodeconfig/talos/config.hpp"
#include "tests/capi/fleets.hpp"

namespace slipway::capi {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::vector<std::string> unit_names(const fleet::Fleet& fleet, const std::string& cluster) {
  std::vector<std::string> names;
  for (const gitops::Unit& unit : gitops::platform_of(fleet, *fleet.find_cluster(cluster)).units) {
    names.push_back(unit.name);
  }
  return names;
}

/// Each as "<group> <kind> <name>".
void find_references(const Value& value, std::set<std::string>& found) {
  for (const Value& item : value.items()) find_references(item, found);
  for (const auto& [key, inner, mark] : value.entries()) {
    if (inner.contains("apiGroup") && inner.contains("name")) {
      found.insert(
          join({inner["apiGroup"].text(), inner["kind"].text(), inner["name"].text()}, " "));
    }
    if (key == "dataSecretName") found.insert("Secret " + inner.text());
    if (key == "credentialsRef" || key == "secret") found.insert("Secret " + inner["name"].text());
    if (key == "clusterName") found.insert("cluster.x-k8s.io Cluster " + inner.text());
    find_references(inner, found);
  }
}

TEST(Objects, EveryReferenceResolves) {
  for (const fleet::Fleet& fleet : {example_with(), elaborate_example()}) {
    for (const std::string cluster : {"edge", "lab1"}) {
      std::set<std::string> named;
      std::set<std::string> present;
      for (const Value& object : objects_of(fleet, cluster)) {
        find_references(object, named);
        const std::string group = split(object["apiVersion"].text(), '/').front();
        const std::string name = object["metadata"]["name"].text();
        EXPECT_TRUE(present.insert(join({group, object["kind"].text(), name}, " ")).second) << name;
        if (object["kind"].text() != "MachineDeployment") continue;
        for (const Value::Entry& label : object["spec"]["selector"]["matchLabels"].entries()) {
          EXPECT_EQ(object["spec"]["template"]["metadata"]["labels"][label.key], label.value);
        }
      }
      for (const SecretData& secret : sample_secrets(fleet, cluster)) {
        present.insert("Secret " + secret.name);
      }
      EXPECT_GE(named.size(), 6);
      EXPECT_THAT(named, testing::IsSubsetOf(present));
    }
  }
}

TEST(Objects, TheStackIsInOrderInTheClusterThatManages) {
  const fleet::Fleet fleet = example_with();
  EXPECT_THAT(unit_names(fleet, "mgmt"),
              ElementsAre("argocd", "cert-manager", "capi-operator", "capi-operator-config",
                          "machines-lab1", "watchdog-lab1", "autoscaler-lab1"));
  EXPECT_THAT(unit_names(fleet, "edge"),
              ElementsAre("proxmox-ccm", "cert-manager", "capi-operator", "capi-operator-config",
                          "cluster-autoscaler", "machines-edge", "watchdog-edge"));
  EXPECT_THAT(unit_names(fleet, "lab1"), ElementsAre("cilium"));

  const gitops::Platform mgmt = gitops::platform_of(fleet, *fleet.find_cluster("mgmt"));
  const gitops::Platform edge = gitops::platform_of(fleet, *fleet.find_cluster("edge"));
  EXPECT_EQ(mgmt.find_unit("capi-operator-config")->objects.size(), 5);
  EXPECT_EQ(edge.find_unit("capi-operator-config")->objects.size(), 3);
  EXPECT_EQ(edge.find_unit("machines-edge")->deliverer, gitops::Deliverer::hub);
  EXPECT_THAT(to_json(edge.find_unit("proxmox-ccm")->secrets[0].keys[0].document),
              HasSubstr("capmox"));

  const gitops::Unit& machines = *mgmt.find_unit("machines-lab1");
  EXPECT_TRUE(machines.keep);
  EXPECT_THAT(to_json(find_object(machines.objects, "Cluster")), HasSubstr("Prune=false"));
  const Value& values = mgmt.find_unit("autoscaler-lab1")->chart->values;
  EXPECT_EQ(values["clusterAPIKubeconfigSecret"], "lab1-kubeconfig");
  EXPECT_THAT(values["image"]["tag"].text(), testing::StartsWith("v1.35."));
}

TEST(Objects, WhatItTurnsOnTakesSharedSettingsAndFlags) {
  const fleet::Fleet fleet = example_with(R"(
    components: {cert-manager: {version: v1.20.0}}
    clusters: {edge: {autoscaler: {flags: {scan-interval: 1m}}}})");
  EXPECT_EQ(fleet.find_cluster("mgmt")->find_component("cert-manager")->version, "v1.20.0");
  const gitops::Platform edge = gitops::platform_of(fleet, *fleet.find_cluster("edge"));
  const Value& values = edge.find_unit("cluster-autoscaler")->chart->values;
  EXPECT_EQ(values["cloudProvider"], "clusterapi");
  EXPECT_EQ(values["extraArgs"]["scan-interval"], "1m");
  EXPECT_EQ(values["extraArgs"]["balancing-label"], shape_label);
}

TEST(Objects, AnAutoscaledGroupCanGrowFromZero) {
  const fleet::Fleet fleet = elaborate_example();
  const Value group =
      find_object(objects_of(fleet, "edge"), "MachineDeployment", "edge-burst.pv1-1");
  const auto capacity = [&](const std::string& key) {
    return group["metadata"]["annotations"]["capacity.cluster-autoscaler.kubernetes.io/" + key];
  };
  EXPECT_FALSE(group["spec"].contains("replicas"));
  EXPECT_EQ(capacity("cpu"), "2");
  EXPECT_EQ(capacity("memory"), "4096Mi");
  EXPECT_EQ(capacity("taints"), "burst=yes:NoSchedule");

  // What the autoscaler is promised must be what a real node registers with.
  const std::string promised = capacity("labels").text();
  const auto secrets = sample_secrets(fleet, "edge");
  const auto join = std::ranges::find(secrets, "edge-burst-join", &SecretData::name);
  ASSERT_NE(join, secrets.end());
  const Value config = nodeconfig::MachineConfig::parse(join->keys.at("value")).main;
  EXPECT_TRUE(config["machine"]["nodeLabels"].contains(shape_label));
  for (const Value::Entry& label : config["machine"]["nodeLabels"].entries()) {
    EXPECT_THAT(split(promised, ','), Contains(label.key + "=" + label.value.text()));
  }
  EXPECT_EQ(config["cluster"]["ca"]["key"].text(), "");
  EXPECT_TRUE(config["cluster"]["externalCloudProvider"]["enabled"].is_true());
  EXPECT_EQ(secrets.back().keys.at("insecure").reveal(), "false");
}

TEST(Objects, OnlyAChangeOfMakeupNamesNewTemplates) {
  const auto makeup = [](const std::string& lab1) {
    const auto objects = objects_of(example_with("clusters: {lab1: " + lab1 + "}"), "lab1");
    return find_object(objects, "MachineDeployment", "lab1-pv1-1")["spec"]["template"];
  };
  const Value before = makeup("{}");
  EXPECT_EQ(makeup("{workers: {pv1-1: {autoscale: {max: 3}}, pv1-2: {cores: 8}}}"), before);
  for (const char* change : {"{workers: {pv1-1: {cores: 8}}}", "{template: newer}"}) {
    EXPECT_NE(makeup(change)["spec"]["infrastructureRef"], before["spec"]["infrastructureRef"]);
  }
  EXPECT_NE(makeup("{workers: {pv1-1: {labels: {a: b}}}}")["spec"]["bootstrap"],
            before["spec"]["bootstrap"]);
}

TEST(Objects, SharesAndAddressesAddUpForAnyPool) {
  std::mt19937 random(8);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases on every run.
  for (int round = 0; round < 25; ++round) {
    const int max = 1 + static_cast<int>(random() % 40);
    const int min = static_cast<int>(random() % (max + 1));
    const int fixed = static_cast<int>(random() % 18);
    const std::string changes = fmt::format(
        "{{proxmox: {{hosts: [pv1-1, pv1-2, pv1-3]}}, clusters: {{edge: {{workers: {{general: "
        "{{count: {}}}, burst: {{autoscale: {{min: {}, max: {}}}}}}}}}}}}}",
        fixed, min, max);
    SCOPED_TRACE(changes);
    const fleet::Fleet fleet = example_with(changes);
    const fleet::Cluster& edge = *fleet.find_cluster("edge");
    fleet::Autoscale sum;
    std::set<std::string> tags;
    for (const Group& group : groups_of(fleet, edge)) {
      EXPECT_LE(group.min, group.max);
      EXPECT_TRUE(tags.insert(group.template_tag).second);
      sum = {sum.min + group.min, sum.max + group.max};
    }
    EXPECT_EQ(std::pair(sum.min, sum.max), std::pair(min, max));
    const fleet::IpRanges pool = cluster_api_addresses(edge);
    EXPECT_GT(fleet::count_addresses(pool), max);
    EXPECT_GT(pool.front().first, edge.network.nodes.front().first.plus(fixed));
    EXPECT_EQ(pool.back().last, edge.network.nodes.back().last);
  }
}

TEST(Objects, AUsersFirstBootTextStaysText) {
  const Value config = find_object(objects_of(elaborate_example(), "lab1"),
                                   "KubeadmConfigTemplate")["spec"]["template"]["spec"];
  EXPECT_THAT(config["bootCommands"].to_strings(), ElementsAre(R"('echo' 'it'\''s up')"));
  EXPECT_THAT(
      config["preKubeadmCommands"].to_strings(),
      ElementsAre(HasSubstr("NODE_ADDRESS"), testing::EndsWith("install -y -- 'nfs-common'"),
                  "echo ${{ '{' }}#PATH} '{{ '{' }}{ not jinja }}'"));
  EXPECT_THAT(to_json(config["files"]), HasSubstr("/etc/containerd/certs.d/_default/hosts.toml"));
  EXPECT_THAT(to_json(config), Not(HasSubstr("kube-vip")));
}

TEST(Objects, AKubeadmMachinePullsImagesAheadOnceItHasJoined) {
  const fleet::Fleet fleet =
      example_with("clusters: {lab1: {prePull: [docker.io/library/redis:8]}}");
  for (const char* kind : {"KubeadmConfigTemplate", "KubeadmControlPlane"}) {
    EXPECT_THAT(to_json(find_object(objects_of(fleet, "lab1"), kind)),
                HasSubstr("'crictl' 'pull' 'docker.io/library/redis:8' || true"));
  }
}

TEST(BadInput, NothingIsDroppedSilently) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"lab1: {managedBy: null}", "needs \"managedBy\""},
      {"lab1: {template: null}", "needs \"template\""},
      {"lab1: {managedBy: mgnt}", "there is no cluster \"mgnt\""},
      {"lab1: {managedBy: lab1}", "cannot manage itself"},
      {"lab1: {network: {nodes: 192.168.4.31-192.168.4.49}}", "one spare for a rollout"},
      {"lab1: {network: {nodes: 192.168.4.20-192.168.4.50}}", "192.168.4.30"},
      {"lab1: {network: {searchDomain: example.net}}", "searchDomain"},
      {"lab1: {cloudInit: {users: [me]}}", "cannot express \"users\""},
      {"lab1: {cloudInit: {runcmd: reboot}}", "this \"runcmd\""},
      {"lab1: {cloudInit: {packages: [[vim, '9']]}}", "a package given as a list"},
      {"lab1: {cloudInit: {write_files: [{path: /a, defer: true}]}}", "\"defer\""},
      {"lab1: {cloudInit: {write_files: [{content: a}]}}", "without a path"},
      {"lab1: {controlPlane: {disk: 4Gi}}", "disk"},
      {"lab1: {controlPlane: {maxUnavailable: 2}}", "maxUnavailable"},
      {"lab1: {controlPlane: {pci: [{mapping: gpu}]}}", "\"pci\""},
      {"edge: {workers: {burst: {nics: {san: {bridge: vmbr1}}}}}", "\"nics\""},
      {"edge: {workers: {burst: {labels: {kubernetes.io/role: a}}}}", "kubernetes.io/role"},
      {"edge: {talos: {boot: iso}}", "cannot boot from an ISO"},
      {"edge: {autoscaler: {image: 'registry.example.net/slipway:1'}}", "for the native provider"},
      {"edge: {components: {proxmox-ccm: null}}", "needs the catalogue's proxmox-ccm"},
      {"mgmt: {components: {capi-operator: null}}", "needs the catalogue's capi-operator"},
      {"mgmt: {components: {machines-lab1: {manifests: site}}}", "taken by Cluster API"},
  };
  const auto problems_of = [](const std::string& changes) {
    std::string said;
    try {
      example_with(changes);
    } catch (const InputError& error) {
      for (const Diagnostic& one : error.diagnostics()) {
        EXPECT_GT(one.mark.line, 0) << one.problem;
        said += one.problem + "\n";
      }
    }
    return said;
  };
  for (const auto& [change, expected] : cases) {
    EXPECT_THAT(problems_of("clusters: {" + change + "}"), HasSubstr(expected)) << change;
  }
  EXPECT_THAT(problems_of("proxmox: {tls: {fingerprint: " + std::string(64, 'a') + "}}"),
              HasSubstr("Cluster API cannot check"));
}

}  // namespace
}  // namespace slipway::capi
