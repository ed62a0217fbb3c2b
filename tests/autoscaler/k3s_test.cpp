// On-demand nodes in a k3s cluster.

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "tests/autoscaler/rig.hpp"

namespace slipway::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

const Words destroy_home = {"destroy", "--all", "--yes", "--allow-data-loss", "home"};

Words isos_at(Rig& rig) {
  const Value snapshot = rig.world.proxmox().snapshot();
  Words names;
  for (const Value::Entry& file : snapshot["files"].entries()) {
    if (contains(file.key, "iso/slipway-")) names.push_back(file.key);
  }
  return names;
}

/// Comparable between two sites, whose templates have other MACs and UUIDs.
Value contents_of(World& world) {
  Value snapshot = world.proxmox().snapshot();
  if (snapshot["vms"].contains("9000")) snapshot.at("vms").at("9000").erase("config");
  return snapshot;
}

Value contents_at_first(const std::string& fleet) {
  World world(fleet);
  return contents_of(world);
}

Value k3s_config_of(Rig& rig, const std::string& node) {
  return parse_yaml(rig.world.site().find_node(node).value().config);
}

/// The provider dies with an ISO stored and its VM not yet asked for.
void die_after_an_upload(Rig& rig) {
  Replica& replica = rig.replicas.back();
  replica.before_proxmox_write = [&] { replica.is_dead = !isos_at(rig).empty(); };
  rig.client.increase("burst", 1);
  ASSERT_TRUE(rig.until([&] { return replica.is_dead; }));
  ASSERT_THAT(isos_at(rig), SizeIs(1));
  ASSERT_THAT(rig.vms(), IsEmpty());
}

TEST(OnK3s, APoolGrowsFromZeroOverEveryHostAndDestroyLeavesNothing) {
  const std::string fleet =
      scaled_k3s_fleet("autoscale: {max: 4}, disks: {scratch: {size: 8Gi}}", "", "pool: site");
  Rig rig(fleet);
  rig.start_stand_in();
  rig.deploy(3);
  ASSERT_TRUE(rig.settles_at(3));
  std::set<std::string> hosts;
  for (const auto& vm : rig.vms()) {
    hosts.insert(vm.host);
    const auto node = rig.world.site().find_node(vm.name).value();
    EXPECT_EQ(node.hostname, vm.name);
    EXPECT_EQ(node.volumes.at("/var/mnt/scratch"), "scsi1");
    EXPECT_EQ(k3s_config_of(rig, vm.name)["node-ip"], node.addresses.at(0).str());
    EXPECT_EQ(vm.config.at("serial0"), "socket");
  }
  EXPECT_THAT(hosts, SizeIs(3));
  EXPECT_THAT(isos_at(rig), IsEmpty());
  EXPECT_TRUE(rig.world.plans_nothing());
  const Value status = rig.world.run({"status", "--json"}).json()["clusters"][0];
  EXPECT_TRUE(status["healthy"].is_true());
  EXPECT_EQ(status["nodes"].size(), 4);

  rig.world.fault({"never-boots", "*"});
  rig.client.increase("burst", 1);
  ASSERT_TRUE(rig.until([&] { return rig.vms().size() == 4; }));
  ASSERT_THAT(isos_at(rig), SizeIs(1));
  ASSERT_TRUE(rig.world.run(destroy_home).is(0));
  EXPECT_EQ(contents_of(rig.world), contents_at_first(fleet));
}

TEST(OnK3s, ACloudImageDhcpAndTheCloudControllerWorkToo) {
  const std::string image = "image: {url: 'https://images.example.net/noble.img', sha256: '" +
                            sha256_hex(lab::cloud_image("/noble.img")) + "'}";
  std::string fleet =
      scaled_k3s_fleet("autoscale: {min: 1, max: 2}", "components: {proxmox-ccm: {}}");
  fleet =
      replace_all(replace_all(fleet, "template: 9000", image), "0/24", "0/24, addressing: dhcp");
  Rig rig(fleet);
  ASSERT_TRUE(rig.grows_to(2));
  EXPECT_THAT(isos_at(rig), IsEmpty());
  const Value listed = rig.world.run({"status", "--json"}).json()["clusters"][0]["nodes"][1];
  EXPECT_EQ(listed["address"],
            rig.world.site().find_node(listed["name"].text()).value().addresses.at(0).str());
  ASSERT_TRUE(rig.world.run(destroy_home).is(0));
  EXPECT_EQ(contents_of(rig.world), contents_at_first(fleet));
}

TEST(OnK3s, TheTemplateNodeTellsTheTruth) {
  Rig rig(
      scaled_k3s_fleet("autoscale: {max: 1}, cores: 4, hosts: [pve2], taints: "
                       "['gpu=yes:NoSchedule', 'spot:NoExecute'], "
                       "labels: {a: b, node-role.kubernetes.io/burst: ''}",
                       "k3s: {config: {node-label: site=attic, kubelet-arg: [max-pods=50, "
                       "'system-reserved=cpu=250m,memory=1Gi']}}"));
  const Value promised = rig.client.template_node("burst");
  ASSERT_TRUE(rig.grows_to(1));
  const Value real = rig.nodes().at(0);
  Value labels = real["metadata"]["labels"];
  labels.set("kubernetes.io/hostname", promised["metadata"]["labels"]["kubernetes.io/hostname"]);
  EXPECT_EQ(promised["metadata"]["labels"], labels);
  EXPECT_EQ(labels["site"], "attic");
  Value taints = real["spec"]["taints"];
  ASSERT_EQ(taints.size(), 2);
  taints.edit_items()[1].set("value", "");
  EXPECT_EQ(promised["spec"]["taints"], taints);
  EXPECT_EQ(promised["status"]["allocatable"]["pods"], real["status"]["allocatable"]["pods"]);
  // 4096Mi less the kernel's 230Mi and the stated 1Gi; 95% of 32Gi less 4% and 1280Mi.
  EXPECT_EQ(
      promised["status"]["allocatable"],
      parse_yaml("{cpu: 3750m, memory: 2909798Ki, ephemeral-storage: 29356457Ki, pods: '50'}"));
}

TEST(OnK3s, TheProviderHoldsOnlyTheAgentToken) {
  Rig rig(scaled_k3s_fleet("autoscale: {max: 1}",
                           "k3s: {config: {etcd-s3-secret-key: hunter2hunter2}}"));
  const Value secret = rig.api().get({"v1", "Secret", "kube-system", "slipway-autoscaler"}).value();
  const std::string text = base64_decode(secret["data"]["settings.json"].text()).value();
  const Value server = k3s_config_of(rig, "home-cp-1");
  EXPECT_THAT(text, HasSubstr("::node:" + server["agent-token"].as_text()));
  EXPECT_THAT(text, Not(HasSubstr(server["token"].as_text())));
  EXPECT_THAT(text, Not(HasSubstr("hunter2")));
  EXPECT_THAT(split(replace_all(text, "PRIVATE KEY-----", "\x01"), '\x01'), SizeIs(3))
      << "only the start and the end of the provider's own";
}

TEST(OnK3s, ANewReleaseOrFirstBootSettingReplacesTheNodes) {
  Rig rig(scaled_k3s_fleet("autoscale: {max: 2}"));
  ASSERT_TRUE(rig.grows_to(1));
  const std::string first = rig.vm_names().at(0);
  rig.world.edit("v1.33.6", "v1.34.3");
  EXPECT_THAT(rig.world.planned(), testing::Contains("replace vm " + first));
  ASSERT_TRUE(rig.world.converges());
  ASSERT_TRUE(rig.settles_at(1));
  const std::string second = rig.vm_names().at(0);
  EXPECT_NE(second, first);
  EXPECT_EQ(rig.nodes().at(0)["status"]["nodeInfo"]["kubeletVersion"], "v1.34.3+k3s1");

  rig.world.edit("    workers:", "    k3s: {config: {etcd-snapshot-retention: 9}}\n    workers:");
  EXPECT_THAT(rig.world.planned(), Not(testing::Contains("replace vm " + second)))
      << "only servers read it";
  rig.world.edit("etcd-snapshot-retention: 9", "kubelet-arg: [max-pods=60]");
  ASSERT_TRUE(rig.world.converges());
  ASSERT_TRUE(rig.settles_at(1));
  EXPECT_EQ(rig.nodes().at(0)["status"]["capacity"]["pods"], "60");
  EXPECT_THAT(isos_at(rig), IsEmpty());
}

TEST(OnK3s, ALostCopyIsMadeAgainAndTheTemplatesHostMayBeDown) {
  Rig rig(scaled_k3s_fleet("autoscale: {max: 2}"), {.adjust = [](lab::Scenario& scenario) {
            scenario.site.proxmox.guests.front().host = "pve3";
          }});
  ASSERT_NE(rig.world.proxmox().find_vm("home-cp-1").value().host, "pve3");
  for (const auto& vm : rig.world.proxmox().vms()) {
    if (!vm.is_template || vm.host != "pve2") continue;
    rig.world.fault({"destroy", std::to_string(vm.vmid)});
    rig.world.proxmox().administer("POST", "/nodes/pve2/qemu", {{"vmid", std::to_string(vm.vmid)}});
  }
  rig.world.pass(15s);
  EXPECT_THAT(rig.world.planned(), testing::Contains(testing::StartsWith("create template pve2")));
  ASSERT_TRUE(rig.world.converges());

  rig.world.fault({"host-down", "pve3"});
  rig.world.pass(30s);
  EXPECT_TRUE(rig.world.run({"plan", "--exit-code"}).is(0, {"use the copies that there are"}));
  ASSERT_TRUE(rig.grows_to(2));
  EXPECT_NE(rig.vms().at(0).host, rig.vms().at(1).host);

  rig.world.fault({"host-down", "pve3", "off"});
  rig.world.fault({"destroy", "9000"});
  rig.world.pass(30s);
  EXPECT_TRUE(rig.world.run({"plan"}).is(1, {"has no template 9000"}));
}

TEST(OnK3s, APoolsDiskMustHoldTheTemplates) {
  World world(replace_all(scaled_k3s_fleet(), "{count: 1}", "{count: 1, disk: 64Gi}"),
              {.adjust = [](lab::Scenario& scenario) {
                scenario.site.proxmox.guests.front().disk_size = 40 * gib;
              }});
  const Platform platform(world);
  EXPECT_TRUE(world.run({"apply", "--yes"}).is(1, {"pool burst has a disk of 32Gi"}));
  EXPECT_THAT(world.proxmox_writes(), IsEmpty());
}

TEST(OnK3s, AnIsoGoesWithANodeThatNeverJoins) {
  Rig rig(scaled_k3s_fleet());
  const Value before = rig.world.proxmox().snapshot();
  rig.world.fault({"install-fails", "*"});
  rig.client.increase("burst", 1);
  EXPECT_EQ(rig.await_failure(12min).error_code, "NeverJoined");
  EXPECT_TRUE(rig.until([&] { return rig.world.proxmox().snapshot() == before; }));
}

TEST(OnK3s, AnIsoWithoutAVmGoesThoughTheRecordIsLostAndOthersIsosStay) {
  const std::string others = "local:iso/slipway-aaaaaaaabbbbbbbb-home-burst-bcdfg.iso";
  Rig rig(scaled_k3s_fleet());
  ASSERT_NO_FATAL_FAILURE(die_after_an_upload(rig));
  rig.api().remove({"v1", "ConfigMap", "kube-system", "slipway-autoscaler"});
  ASSERT_TRUE(rig.world.converges());
  rig.start_replica();
  EXPECT_TRUE(rig.until([&] { return isos_at(rig).empty(); }));

  Rig shared(scaled_k3s_fleet(), {.adjust = [&](lab::Scenario& scenario) {
               scenario.site.proxmox.files.push_back({others, "bytes"});
             }});
  const Words before = isos_at(shared);
  ASSERT_THAT(before, Not(IsEmpty()));
  shared.world.pass(10s);
  ASSERT_TRUE(shared.world.run(destroy_home).is(0));
  EXPECT_EQ(isos_at(shared), before);
}

TEST(OnK3s, DestroyFindsAnIsoWithoutAVmWhileTheClusterIsDown) {
  const std::string fleet = scaled_k3s_fleet();
  Rig rig(fleet);
  ASSERT_NO_FATAL_FAILURE(die_after_an_upload(rig));
  rig.world.fault({"stop", "home-cp-1"});
  ASSERT_TRUE(rig.world.run(destroy_home).is(0));
  EXPECT_EQ(contents_of(rig.world), contents_at_first(fleet));
}

}  // namespace
}  // namespace slipway::test
