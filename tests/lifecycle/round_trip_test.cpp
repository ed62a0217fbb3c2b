// Each way to make a node, on each Proxmox: apply, an empty plan, and a destroy that leaves
// nothing.

#include "tests/lifecycle/small_fleet.hpp"
#include "tests/support/paths.hpp"

namespace slipway::test {
namespace {

using testing::HasSubstr;

class RoundTrip : public testing::TestWithParam<int> {
 protected:
  void check(const std::string& fleet, const std::function<void(World&)>& inspect) {
    World world(fleet, {.scenario = {.pve_major = GetParam()}});
    const Value before = world.proxmox().snapshot();
    ASSERT_TRUE(world.converges());
    inspect(world);
    ASSERT_TRUE(world.run({"destroy", "--all", "--yes", "--allow-data-loss", cluster}).is(0));
    EXPECT_EQ(world.proxmox().snapshot(), before);
  }

  std::string cluster = "a";
};

TEST_P(RoundTrip, Quickstart) {
  REQUIRE_UPSTREAM();
  cluster = "home";
  check(example_fleet("quickstart"), [](World& world) {
    EXPECT_EQ(world.kube("home").list({"v1", "Node"}).size(), 6U);
    EXPECT_EQ(world.site().record("home").bootstraps, 1);
    std::set<std::string> hosts;
    int vip_holders = 0;
    for (const char* name : {"home-cp-1", "home-cp-2", "home-cp-3"}) {
      hosts.insert(vm_named(world, name).host);
      vip_holders += world.site().find_node(name)->holds_vip ? 1 : 0;
    }
    EXPECT_EQ(hosts.size(), 3U);
    EXPECT_EQ(vip_holders, 1);
  });
}

TEST_P(RoundTrip, EveryPoolKey) {
  const std::string worker =
      "cores: 6, memory: 6Gi, disk: 50Gi, storage: fast-zfs, cpu: host, firmware: uefi, "
      "pci: [{mapping: gpu, pcie: true}], vm: {balloon: 0, onboot: 0}, "
      "disks: {data: {size: 20Gi}, spare: {size: 20Gi, use: raw, ssd: false}}, "
      "nics: {san: {bridge: vmbr1, vlan: 30, mtu: 9000, subnet: 10.9.0.0/24}}, "
      "labels: {tier: gold}, taints: ['gpu=true:NoSchedule'], hosts: [pve2, pve3], "
      "nodes: {2: {host: pve3, vmid: 777, address: 10.1.0.50, mac: 'BC:24:11:00:00:07', cores: 3}}";
  check(small_fleet({.network = "vlan: 12", .worker = worker, .workers = 2}), [](World& world) {
    auto first = vm_named(world, "a-w-1").config;
    EXPECT_EQ(first["cores"], "6");
    EXPECT_EQ(first["memory"], "6144");
    EXPECT_EQ(first["onboot"], "0");
    EXPECT_EQ(first["bios"], "ovmf");
    EXPECT_THAT(first["efidisk0"], HasSubstr("pre-enrolled-keys=0"));
    EXPECT_THAT(first["scsi0"], AllOf(HasSubstr("fast-zfs:"), HasSubstr("size=50G")));
    EXPECT_THAT(first["hostpci0"], HasSubstr("mapping=gpu"));
    EXPECT_THAT(first["net0"], HasSubstr("tag=12"));
    EXPECT_THAT(first["net1"], AllOf(HasSubstr("vmbr1"), HasSubstr("tag=30"), HasSubstr("9000")));
    EXPECT_EQ(world.site().find_node("a-w-1")->addresses.size(), 2U);

    auto second = vm_named(world, "a-w-2");
    EXPECT_EQ(std::pair(second.vmid, second.host), std::pair(777, std::string("pve3")));
    EXPECT_EQ(second.config["cores"], "3");
    EXPECT_THAT(second.config["net0"], HasSubstr("BC:24:11:00:00:07"));
    EXPECT_EQ(world.site().find_node("a-w-2")->addresses.at(0).str(), "10.1.0.50");

    const Value node = world.kube("a").get({"v1", "Node", "", "a-w-2"}).value();
    EXPECT_EQ(node["metadata"]["labels"]["tier"].text(), "gold");
    EXPECT_EQ(node["metadata"]["labels"]["topology.kubernetes.io/zone"].text(), "pve3");
    EXPECT_EQ(node["spec"]["taints"][0]["key"].text(), "gpu");
  });
}

TEST_P(RoundTrip, EachBootDeliveryAndAddressingLeavesNoMediaBehind) {
  for (const char* talos : {"boot: iso", "delivery: iso", "boot: iso, delivery: iso", ""}) {
    for (const char* addressing : {"addressing: static", "addressing: dhcp"}) {
      SCOPED_TRACE(std::string(talos) + ", " + addressing);
      check(small_fleet({.cluster = std::string("talos: {") + talos + "}", .network = addressing}),
            [](World& world) {
              EXPECT_TRUE(world.site().find_node("a-w-1")->is_ready);
              for (const auto& [key, value] : vm_named(world, "a-w-1").config)
                EXPECT_THAT(value, Not(HasSubstr(":iso/"))) << key;
            });
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Proxmox, RoundTrip, testing::Values(8, 9));

TEST(TalosVersions, EachSupportedMinorComesUp) {
  for (const auto& [talos, kubernetes] : {std::pair("1.10.9", "1.33.4"),
                                          {"1.11.6", "1.34.1"},
                                          {"1.13.0", "1.35.0"},
                                          {"1.14.0", "1.35.0"}}) {
    World world(small_fleet(
        {.cluster = std::string("talos: {version: v") + talos + "}, kubernetes: v" + kubernetes,
         .worker = "disks: {data: {size: 10Gi}}"}));
    EXPECT_TRUE(world.converges()) << talos;
  }
}

TEST(Time, PassingChangesNothingAndLocksNobodyOut) {
  World world(small_fleet());
  ASSERT_TRUE(world.converges());
  world.clock().jump(3 * 365 * 24h);
  world.pass(1min);
  EXPECT_TRUE(world.plans_nothing());
  EXPECT_EQ(world.kube("a").list({"v1", "Node"}).size(), 2U);
}

}  // namespace
}  // namespace slipway::test
