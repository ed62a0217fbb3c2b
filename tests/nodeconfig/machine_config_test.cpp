#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "fleet/load/load.hpp"
#include "nodeconfig/seed/seed.hpp"
#include "nodeconfig/talos/diff.hpp"
#include "nodeconfig/talos/schematic.hpp"
#include "secrets/stores.hpp"
#include "tests/nodeconfig/judges.hpp"
#include "tests/nodeconfig/support.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/paths.hpp"

namespace slipway::nodeconfig {
namespace {

std::string seed_digest(const Seed& seed) {
  return sha256_hex(sha256(seed.user_data.reveal()) + sha256(seed.meta_data) +
                    sha256(seed.network_config));
}

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

fleet::Fleet full_fleet(const std::string& talos = "v1.12.6") {
  return fleet_with("talos: {version: " + talos + R"(, extensions: [iscsi-tools]}
network:
  subnet: 10.0.0.0/24
  mtu: 1400
  nameservers: [10.0.0.53]
  ntp: [time.example.net]
  searchDomain: example.net
  endpoint: k8s.example.net
  certSANs: [api.example.net]
  pods: 10.40.0.0/16
  services: 10.41.0.0/16
controlPlane: {count: 1}
workers:
  gpu:
    count: 1
    labels: {tier: "1", node-role.kubernetes.io/gpu: ""}
    taints: ["gpu=yes:NoSchedule", "slow:PreferNoSchedule"]
    disks: {a: {size: 1Gi, use: raw}, data: {size: 1Gi}}
    nics: {dmz: {vlan: 5}, san: {vlan: 6, mtu: 9000, subnet: 10.9.0.0/24}}
)",
                    R"(mirrors:
  imageFactory: http://factory.example.net:8080
  tls: {insecure: true}
  registries:
    docker.io: [https://harbor.example.net/v2/hub, https://cache.example.net:5000]
)");
}

fleet::Fleet patched_fleet(const std::string& patches, const std::string& version = "v1.12.6") {
  return fleet_with("kubernetes: v1.34.3\ntalos: {version: " + version + ", patches: [" + patches +
                    R"(]}
network: {subnet: 10.0.0.0/24, ntp: [ours.example.net], searchDomain: example.net}
controlPlane: {count: 1}
workers: {w: {count: 1}})");
}

void expect_at(const MachineConfig& config, const std::string& path, const std::string& yaml) {
  EXPECT_EQ(value_at(config.main, path), parse_yaml(yaml)) << path;
}

TEST(MachineConfig, TalosctlAcceptsEveryNodeOfEveryExample) {
  const Talosctl talosctl;
  int checked = 0;
  for (const auto& name : list_directory(test::source_path("examples"))) {
    if (!name.ends_with(".yaml")) continue;
    const fleet::Fleet fleet =
        fleet::load(secrets::fleet_schema(), test::source_path("examples/" + name));
    check_patches(fleet);
    for (fleet::Cluster cluster : fleet.clusters) {
      if (cluster.distribution != fleet::Distribution::talos) continue;
      cluster.talos.version = {1, 12, 6};
      cluster.talos.contract = 12;
      for (const auto& node : cluster.nodes) {
        const NodeFacts facts = facts_for(cluster, node);
        EXPECT_EQ(talosctl.objections(
                      machine_config(fleet, cluster, node, facts, test_secrets(), test_secret)),
                  "")
            << name << ": " << node.name;
        ++checked;
      }
      for (const auto& pool : cluster.workers) {
        if (!pool.autoscale) continue;
        EXPECT_EQ(
            talosctl.objections(pool_config(fleet, cluster, pool, {}, test_secrets(), test_secret)),
            "");
      }
    }
  }
  EXPECT_GE(checked, 29);
}

TEST(MachineConfig, TalosctlAcceptsEverySettingUnderEachContract) {
  const Talosctl talosctl;
  for (const char* version : {"v1.10.9", "v1.11.6", "v1.12.6", "v1.13.9"}) {
    for (const char* node : {"c-cp-1", "c-gpu-1"}) {
      EXPECT_EQ(talosctl.objections(config_of(full_fleet(version), node)), "") << version;
    }
  }
  MachineConfig broken = config_of(full_fleet(), "c-cp-1");
  broken.main.at("machine").at("install").erase("disk");
  EXPECT_THAT(talosctl.objections(broken), HasSubstr("install disk"));
}

/// The paths that the schema lacks, or gives another type.
void find_misfits(const Value& definitions, const Value& schema, const Value& value,
                  const std::string& path, std::vector<std::string>& misfits) {
  if (schema.contains("$ref")) {
    const Value& target = definitions[split(schema["$ref"].text(), '/').back()];
    return find_misfits(definitions, target, value, path, misfits);
  }
  const std::map<std::string, Value::Type> types = {{"object", Value::Type::map},
                                                    {"array", Value::Type::list},
                                                    {"string", Value::Type::string},
                                                    {"integer", Value::Type::integer},
                                                    {"boolean", Value::Type::boolean}};
  if ((schema["type"].is_string() && types.at(schema["type"].text()) != value.type()) ||
      (schema.contains("enum") && std::ranges::count(schema["enum"].items(), value) == 0)) {
    misfits.push_back(path);
  }
  for (const Value& item : value.items()) {
    find_misfits(definitions, schema["items"], item, path, misfits);
  }
  for (const auto& entry : value.entries()) {
    const Value* field = schema["properties"].find(entry.key);
    if (field != nullptr) {
      find_misfits(definitions, *field, entry.value, path + "." + entry.key, misfits);
    } else if (schema["additionalProperties"] == Value(false)) {
      misfits.push_back(path + "." + entry.key);
    }
  }
}

TEST(MachineConfig, ProgramsOnADataDiskStillRunAfterAnUpgradeTo114) {
  const auto is_secure = [](const std::string& talos) {
    const fleet::Fleet fleet = fleet_with("talos: {" + talos + R"(}
network: {subnet: 10.0.0.0/24}
controlPlane: {count: 1, disks: {data: {size: 9Gi}}})");
    return value_at(*config_of(fleet, "c-cp-1").find("UserVolumeConfig"), "mount.secure");
  };
  EXPECT_EQ(is_secure("version: v1.13.9"), Value());
  EXPECT_EQ(is_secure("version: v1.14.1, contract: 1.12"), Value(false));
  EXPECT_EQ(is_secure("patches: [{apiVersion: v1alpha1, kind: UserVolumeConfig, name: data, mount: "
                      "{secure: true}}]"),
            Value(true));
}

TEST(MachineConfig, Contract13FitsUpstreamsSchemaButForFieldsItLeavesOut) {
  REQUIRE_UPSTREAM();
  const Value definitions =
      parse_json(read_file(test::upstream_path("talos/config-v1.13.schema.json")))["$defs"];
  for (const char* node : {"c-cp-1", "c-gpu-1"}) {
    const MachineConfig config = config_of(full_fleet("v1.13.9"), node);
    std::vector<std::string> misfits;
    find_misfits(definitions, definitions["v1alpha1.Config"], config.main, "", misfits);
    for (const Value& volume : config.documents) {
      find_misfits(definitions, definitions["block.UserVolumeConfigV1Alpha1"], volume, "", misfits);
    }
    // Deprecated, and still taken by nodes. talosctl checks these in the test above.
    EXPECT_THAT(misfits, testing::UnorderedElementsAre(".persist", ".machine.network",
                                                       ".machine.time", ".machine.registries"));
  }
}

TEST(MachineConfig, HoldsWhatTheFleetSays) {
  const fleet::Fleet fleet = full_fleet();
  const MachineConfig control_plane = config_of(fleet, "c-cp-1");
  expect_at(control_plane, "machine.network", R"(
    hostname: c-cp-1
    nameservers: [10.0.0.53]
    searchDomains: [example.net]
    interfaces:
      - deviceSelector: {hardwareAddr: "bc:24:11:00:00:00", physical: true}
        dhcp: false
        addresses: [10.0.0.11/24]
        routes: [{network: 0.0.0.0/0, gateway: 10.0.0.1}]
        mtu: 1400
        vip: {ip: 10.0.0.2})");
  expect_at(control_plane, "machine.time.servers", "[time.example.net]");
  expect_at(control_plane, "cluster.controlPlane.endpoint", "https://k8s.example.net:6443");
  expect_at(control_plane, "cluster.apiServer.certSANs",
            "[k8s.example.net, 10.0.0.2, api.example.net]");
  expect_at(control_plane, "cluster.network.podSubnets", "[10.40.0.0/16]");
  expect_at(control_plane, "cluster.network.serviceSubnets", "[10.41.0.0/16]");
  expect_at(control_plane, "cluster.etcd.advertisedSubnets", "[10.0.0.0/24]");
  expect_at(control_plane, "cluster.allowSchedulingOnControlPlanes", "null");
  expect_at(control_plane, "machine.registries", R"(
    mirrors:
      docker.io:
        endpoints: ["https://harbor.example.net/v2/hub", "https://cache.example.net:5000/v2"]
        overridePath: true
      factory.example.net:8080: {endpoints: ["http://factory.example.net:8080"]}
    config:
      harbor.example.net: {tls: {insecureSkipVerify: true}}
      cache.example.net:5000: {tls: {insecureSkipVerify: true}})");

  const MachineConfig worker = config_of(fleet, "c-gpu-1");
  const auto& interfaces = value_at(worker.main, "machine.network.interfaces").items();
  ASSERT_EQ(interfaces.size(), 3U);
  EXPECT_FALSE(interfaces[0].contains("vip"));
  EXPECT_EQ(interfaces[1]["dhcpOptions"]["routeMetric"], Value(2048));
  EXPECT_EQ(interfaces[2], parse_yaml(R"({dhcp: false, addresses: [10.9.0.11/24], mtu: 9000,
      deviceSelector: {hardwareAddr: "bc:24:11:00:00:02", physical: true}})"));
  expect_at(worker, "machine.kubelet.nodeIP.validSubnets", "[10.0.0.0/24]");
  expect_at(worker, "machine.nodeLabels",
            "{tier: '1', topology.kubernetes.io/region: site, topology.kubernetes.io/zone: pve1}");
  expect_at(
      worker, "machine.kubelet.extraConfig.registerWithTaints",
      "[{key: gpu, value: 'yes', effect: NoSchedule}, {key: slow, effect: PreferNoSchedule}]");
  const ApiSettings rest = settings_for_kubernetes_api(*fleet.clusters[0].find_node("c-gpu-1"));
  EXPECT_THAT(rest.labels, ElementsAre(testing::Pair("node-role.kubernetes.io/gpu", "")));
  EXPECT_EQ(rest.taints.size(), 2U);
  EXPECT_TRUE(worker.text() == config_of(full_fleet(), "c-gpu-1").text());
}

TEST(MachineConfig, ASoleDhcpControlPlaneRunsPodsAndLoadBalancers) {
  const MachineConfig config = config_of(
      fleet_with("network: {subnet: 10.0.0.0/24, addressing: dhcp}\ncontrolPlane: {count: 1}"),
      "c-cp-1");
  expect_at(config, "machine.network.interfaces", R"([{dhcp: true, vip: {ip: 10.0.0.2},
      deviceSelector: {hardwareAddr: "bc:24:11:00:00:00", physical: true}}])");
  expect_at(config, "cluster.allowSchedulingOnControlPlanes", "true");
  EXPECT_THAT(config.text().reveal(), Not(HasSubstr("exclude-from-external-load-balancers")));
}

TEST(MachineConfig, NamesDisksBySlotAndInstallsFromTheBootSchematic) {
  const fleet::Fleet fleet = full_fleet();
  const fleet::Cluster& cluster = fleet.clusters[0];
  const fleet::Node& node = *cluster.find_node("c-gpu-1");
  NodeFacts facts = facts_for(cluster, node);
  facts.disk_slots = {{"a", 1}, {"data", 11}};
  const auto build = [&] {
    return machine_config(fleet, cluster, node, facts, test_secrets(), test_secret);
  };
  const MachineConfig config = build();
  expect_at(config, "machine.install.disk", "/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-scsi0");
  expect_at(config, "machine.install.image",
            fmt::format("factory.example.net:8080/nocloud-installer/{}:v1.12.6",
                        schematic_for({{"siderolabs/iscsi-tools"}}).id()));
  ASSERT_EQ(config.documents.size(), 1U);
  EXPECT_EQ(value_at(config.documents[0], "provisioning.diskSelector.match").text(),
            "'/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-scsi11' in disk.symlinks && "
            "!system_disk");
  EXPECT_THAT(config.text().reveal(), Not(HasSubstr("/dev/sd")));

  for (const int slot : {0, 1, -1}) {
    facts.disk_slots["data"] = slot;
    EXPECT_THAT(test::error_from(build).what(), HasSubstr("data of c-gpu-1 has no SCSI slot"));
  }
  facts = facts_for(cluster, node);
  facts.address = Ipv4::parse("10.1.0.1");
  EXPECT_THAT(test::error_from(build).what(), HasSubstr("outside 10.0.0.0/24"));
  facts = facts_for(cluster, node);
  facts.nics.erase("san");
  EXPECT_THAT(test::error_from(build).what(), HasSubstr("NIC san of c-gpu-1"));
}

TEST(MachineConfig, APoolsConfigNamesNoNodeAndHoldsNoCaKey) {
  const fleet::Fleet fleet = patched_fleet("");
  const fleet::Cluster& cluster = fleet.clusters[0];
  const std::string text =
      pool_config(fleet, cluster, cluster.workers[0], {.host = "pve1"}, test_secrets(), test_secret)
          .text()
          .reveal();
  for (const std::string& part :
       {std::string("hostname"), std::string("interfaces"), std::string("pve1"),
        base64_encode(test_secrets().os_ca.key.reveal()),
        base64_encode(test_secrets().kubernetes_ca.key.reveal())}) {
    EXPECT_THAT(text, Not(HasSubstr(part)));
  }
  EXPECT_THROW(pool_config(fleet, cluster, cluster.control_plane, {}, test_secrets(), test_secret),
               Error);
}

TEST(MachineConfig, KubernetesMovesOnePartAtATime) {
  const MachineConfig before = config_of(patched_fleet(""), "c-cp-1");
  MachineConfig after = before;
  set_kubernetes_version(after, KubernetesPart::scheduler, {1, 35, 2});
  EXPECT_EQ(kubernetes_version(after, KubernetesPart::scheduler), (Version{1, 35, 2}));
  EXPECT_EQ(kubernetes_version(after, KubernetesPart::kubelet), (Version{1, 34, 3}));
  const auto changes = diff_configs(before, after, {1, 12, 6});
  ASSERT_EQ(changes.size(), 1U);
  EXPECT_EQ(changes[0].after, "registry.k8s.io/kube-scheduler:v1.35.2");

  MachineConfig worker = config_of(patched_fleet(""), "c-w-1");
  set_kubernetes_version(worker, KubernetesPart::api_server, {1, 35, 2});
  EXPECT_FALSE(worker.main["cluster"].contains("apiServer"));
}

TEST(MachineConfig, CommonPatchesWork) {
  const struct {
    const char* patch;
    const char* present;
    const char* absent;
  } cases[] = {
      {"{machine: {network: {nameservers: [9.9.9.9]}}}", "9.9.9.9", "- 10.0.0.1\n"},
      {"{apiVersion: v1alpha1, kind: ResolverConfig, nameservers: [{address: 9.9.9.9}]}",
       "- example.net", "address: 10.0.0.1"},
      {"{apiVersion: v1alpha1, kind: ResolverConfig, searchDomains: {disableDefault: true}}",
       "address: 10.0.0.1", "- 10.0.0.1\n"},
      {"{machine: {time: {servers: [theirs]}}}", "theirs", "ours.example.net"},
      {"{apiVersion: v1alpha1, kind: TimeSyncConfig, ntp: {servers: [theirs]}}", "theirs",
       "ours.example.net"},
      {"{apiVersion: v1alpha1, kind: TimeSyncConfig, bootTimeout: 1m}", "ours.example.net",
       "  time:"},
      {"{machine: {kubelet: {nodeIP: {validSubnets: [10.0.0.0/25]}}}}", "10.0.0.0/25",
       "validSubnets:\n        - 10.0.0.0/24"},
      {"{machine: {network: {hostname: c-cp-1}}}", "hostname: c-cp-1", "HostnameConfig"},
      {"{apiVersion: v1alpha1, kind: HostnameConfig, $patch: delete}", "hostname: c-cp-1",
       "HostnameConfig"},
      {"{apiVersion: v1alpha1, kind: HostnameConfig, hostname: c-cp-1, auto: 'off'}",
       "HostnameConfig", "    hostname:"},
      {"{cluster: {allowSchedulingOnControlPlanes: true}, machine: {nodeLabels: "
       "{node.kubernetes.io/exclude-from-external-load-balancers: {$patch: delete}}}}",
       "allowScheduling", "exclude-from"},
      {"{cluster: {network: {podSubnets: [10.244.0.0/16, 'fd00:1::/56']}}}", "fd00:1::/56", "$"},
      {"[{op: remove, path: /cluster/apiServer/admissionControl}]", "auditPolicy", "PodSecurity"},
  };
  const Talosctl talosctl;
  for (const auto& c : cases) {
    const MachineConfig config = config_of(patched_fleet(c.patch), "c-cp-1");
    EXPECT_TRUE(contains(config.text().reveal(), c.present)) << c.patch;
    EXPECT_FALSE(contains(config.text().reveal(), c.absent)) << c.patch;
    EXPECT_EQ(talosctl.objections(config), "") << c.patch;
    EXPECT_EQ(
        verdict(judged_releases().back(), config_of(patched_fleet(c.patch, "v1.14.1"), "c-cp-1")),
        "")
        << c.patch;
  }
}

TEST(MachineConfig, PatchesThatWouldBreakANodeAreRefusedOffline) {
  const std::pair<const char*, const char*> cases[] = {
      {"{machine: {network: {hostname: x}}}",
       "fleet.yaml:7:62: error: a patch cannot change machine.network.hostname"},
      {"{apiVersion: v1alpha1, kind: HostnameConfig, auto: stable}", "cannot change the hostname"},
      {"{machine: {install: {disk: /dev/sda}}}", "by slot"},
      {"{machine: {install: {diskSelector: {size: '> 1GB'}}}}", "by slot"},
      {"{machine: {install: {image: ghcr.io/siderolabs/installer}}}", "talos.extensions"},
      {"{machine: {install: {extraKernelArgs: [a]}}}", "talos.kernelArgs"},
      {"{machine: {install: {extensions: [{image: a}]}}}", "Talos ignores"},
      {"{machine: {kubelet: {image: a}}}", "set `kubernetes`"},
      {"{machine: {token: hunter2}}", "cannot change machine.token"},
      {"[{op: remove, path: /cluster/ca}]", ":7:42: error: a patch cannot change cluster.ca"},
      {"[{op: replace, path: /machine, value: 1}]", "cannot change machine.type"},
      {"{cluster: {network: {podSubnets: [10.1.0.0/16]}}}", "set network.pods"},
      {"{cluster: {etcd: {extraArgs: {a: b}}}}", "controlPlane.talos.patches"},
      {"{machine: {network: {interfaces: [{interface: eth0, vip: {ip: 10.0.0.9}}]}}}", "a VIP"},
      {"{machine: {nodeTaints: {a: NoSchedule}}}", "the pool's `taints`"},
      {"{machine: {nodeLabels: {node-role.kubernetes.io/worker: ''}}}", "the pool's `labels`"},
  };
  for (const auto& [patch, message] : cases) {
    const fleet::Fleet fleet = patched_fleet(patch);
    const std::string text = test::error_from([&] { check_patches(fleet); }).what();
    EXPECT_THAT(text, AllOf(HasSubstr(message), Not(HasSubstr("hunter2"))));
    EXPECT_EQ(text.find("error:"), text.rfind("error:")) << "once for all nodes: " << text;
  }
}

TEST(Seed, IsAnIsoThatBlkidAndIsoinfoRead) {
  const fleet::Fleet fleet = full_fleet();
  const fleet::Cluster& cluster = fleet.clusters[0];
  const fleet::Node& node = *cluster.find_node("c-gpu-1");
  const auto seed_with = [&](const Secret& user_data) {
    return make_seed(cluster.network, node, facts_for(cluster, node), "0001", user_data);
  };
  const Seed seed = seed_with(config_of(fleet, node.name).text());
  const TempDir folder;
  const std::string iso = folder / "seed.iso";
  write_file(iso, seed_iso(seed).reveal());
  EXPECT_EQ(read_file(iso).size() % 2048, 0U);
  EXPECT_THAT(run({{"/sbin/blkid", "--probe", iso}}).out,
              AllOf(HasSubstr("LABEL=\"cidata\""), HasSubstr("TYPE=\"iso9660\"")));
  for (const char* names : {"-R", "-J"}) {
    EXPECT_TRUE(run({{"isoinfo", names, "-i", iso, "-x", "/user-data"}}).out ==
                seed.user_data.reveal());
  }
  const auto file = [&](const char* path) {
    return parse_yaml(run({{"isoinfo", "-R", "-i", iso, "-x", path}}).out);
  };
  EXPECT_EQ(file("/meta-data"),
            parse_yaml("{instance-id: '0001', hostname: c-gpu-1, local-hostname: c-gpu-1}"));
  EXPECT_EQ(file("/network-config"), parse_yaml(R"(
    version: 1
    config:
      - {type: physical, name: eth0, mac_address: "bc:24:11:00:00:00", mtu: 1400, subnets:
          [{type: static, address: 10.0.0.11, netmask: 255.255.255.0, gateway: 10.0.0.1}]}
      - {type: physical, name: eth1, mac_address: "bc:24:11:00:00:01", subnets: [{type: dhcp4}]}
      - {type: physical, name: eth2, mac_address: "bc:24:11:00:00:02", mtu: 9000, subnets:
          [{type: static, address: 10.9.0.11, netmask: 255.255.255.0}]}
      - {type: nameserver, address: [10.0.0.53], search: [example.net]})"));

  EXPECT_EQ(seed_digest(seed), seed_digest(seed_with(seed.user_data)));
  EXPECT_NE(seed_digest(seed), seed_digest(seed_with(Secret("other"))));
  EXPECT_THROW(seed_with(Secret("\n")), Error);
}

}  // namespace
}  // namespace slipway::nodeconfig
