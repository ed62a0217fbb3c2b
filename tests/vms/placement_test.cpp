// Whatever a host has only so much of is counted before the first write.

#include "tests/vms/site.hpp"

namespace slipway::test {
namespace {

TEST(Placement, GuestsThatTheTokenCannotSeeStillUseMemory) {
  World world(small_fleet({.proxmox = "pool: k8s"}), on_one_host([](ClusterSetup& setup) {
                setup.hosts.at(0).memory = 32 * gib;
                setup.guests.push_back(running_guest({{"memory", "24576"}}));
                setup.pools = {"k8s"};
                limit_token(setup, {{"/pool/k8s", "Administrator"},
                                    {"/storage", "Administrator"},
                                    {"/sdn", "Administrator"},
                                    {"/nodes", "Administrator"}});
              }));
  ASSERT_TRUE(world.converges());
  world.pass(30s);
  world.site().clear_calls();
  // The host and the stranger use 14 GiB, and the two nodes have been given 8.
  world.edit("w: {count: 1", "w: {count: 4");
  EXPECT_TRUE(is_refused_early(world, {"14 GiB is in use", "token cannot see"}));
  world.edit("w: {count: 4", "w: {count: 3");
  EXPECT_TRUE(world.converges());
}

TEST(Placement, MemorySetAsideForHugepagesIsNotFreeButZfsCacheIs) {
  const auto mostly_used = on_one_host([](ClusterSetup& setup) {
    setup.hosts.at(0).memory = 32 * gib;
    setup.hosts.at(0).own_memory = 26 * gib;
  });
  World world(small_fleet(), mostly_used);
  EXPECT_TRUE(is_refused_early(world, {"26 GiB is in use"}));
  World on_zfs(small_fleet({.worker = "storage: zfs"}), mostly_used);
  EXPECT_TRUE(on_zfs.run({"plan"}).is(0));
}

TEST(Placement, EachMappedDeviceGoesToOneVm) {
  const auto with_gpus = [](const Parameters& theirs) {
    return on_one_host([theirs](ClusterSetup& setup) {
      setup.pci_mappings = {{.id = "gpu", .devices = 2, .mediated = {{"slice", 2}}}};
      if (!theirs.empty()) setup.guests.push_back(running_guest(theirs));
    });
  };
  const struct {
    std::string keys;
    Parameters theirs;
    int room;
  } cases[] = {
      {"pci: [{mapping: gpu}]", {}, 2},
      {"pci: [{mapping: gpu}, {mapping: gpu}]", {}, 1},
      {"pci: [{mapping: gpu}]", {{"hostpci0", "mapping=gpu"}}, 1},
      {"pci: [{mapping: gpu}]", {{"hostpci0", "01:00"}}, 1},
      {"pci: [{mapping: gpu, mdev: slice}]", {{"hostpci0", "mapping=gpu,mdev=slice"}}, 3},
      {"vm: {usb0: mapping=zigbee}", {}, 1},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.keys);
    const std::string full = small_fleet({.worker = c.keys, .workers = c.room});
    const std::string overfull = small_fleet({.worker = c.keys, .workers = c.room + 1});
    World world(overfull, with_gpus(c.theirs));
    EXPECT_TRUE(is_refused_early(world, {"pve1 has no free device for the"}));
    world.rewrite(full);
    ASSERT_TRUE(world.converges());
    EXPECT_TRUE(world.run({"replace", worker, "--yes"}).is(0));

    world.site().clear_calls();
    world.rewrite(overfull);
    EXPECT_TRUE(is_refused_early(world, {"no free device"}));
    world.rewrite(replace_all(full, "controlPlane: {", "controlPlane: {" + c.keys + ", "));
    EXPECT_TRUE(is_refused_early(world, {"too few free devices"}));
  }
}

TEST(Placement, DisksGoWhereThereIsRoomAndAReplacementReusesItsOwn) {
  for (const std::string type : {"lvm", "zfspool"}) {
    SCOPED_TRACE(type);
    World world(small_fleet({.workers = 2}), with_proxmox([&](ClusterSetup& setup) {
                  storage_in(setup, "local-lvm").type = type;
                  storage_in(setup, "local-lvm").sparse = false;
                  storage_in(setup, "local-lvm").size = 40 * gib;
                  setup.hosts.at(0).memory *= 2;
                }));
    ASSERT_TRUE(world.converges()) << "each of the three hosts has room for one";
    EXPECT_TRUE(world.run({"replace", worker, "--yes"}).is(0));
    world.site().clear_calls();
    world.edit("count: 2", "count: 3");
    EXPECT_TRUE(is_refused_early(world, {"free on the storage \"local-lvm\""}));
  }
  World full(small_fleet(),
             with_proxmox([](ClusterSetup& setup) { storage_in(setup, "local-lvm").size = gib; }));
  EXPECT_TRUE(is_refused_early(full, {"1 GiB free on the storage"}));
}

TEST(Placement, AHostWithoutAStatusIsNotCalledOffline) {
  World world(small_fleet());
  world.proxmox().faults().unreported_hosts = {"pve2"};
  const Outcome plan = world.run({"plan"});
  EXPECT_TRUE(plan.is(0, {"host pve2 reports no status", "pvestatd"}));
  EXPECT_THAT(plan.out + plan.err, testing::Not(testing::HasSubstr("offline")));
}

TEST(Fit, WhatAHostCannotStartIsRefusedBeforeTheFirstWrite) {
  using Change = std::function<void(ClusterSetup&)>;
  const Change nothing = [](ClusterSetup&) {};
  const auto cpu = [](const char* flags) -> Change {
    return [flags](ClusterSetup& setup) {
      for (auto& host : setup.hosts) host.cpu_flags = flags;
    };
  };
  const auto bridge = [](const lab::proxmox::BridgeSetup& only) -> Change {
    return [only](ClusterSetup& setup) { setup.bridges = {only}; };
  };
  const Change plain_vnet = bridge({.name = "vmbr0", .vlan_aware = false, .zone = "lab"});
  const Change no_mappings = [](ClusterSetup& setup) {
    setup.usb_mappings.clear();
    setup.directory_mappings.clear();
  };
  const struct {
    Extras fleet;
    Change change;
    std::string said;
    int major = 9;
  } cases[] = {
      {{.worker = "cores: 16, vm: {sockets: 8}"}, nothing, "only 64 of the 128 cores"},
      {{}, cpu("pni popcnt sse4_1 sse4_2 ssse3"), "without aes, which cpu: x86-64-v2-AES needs"},
      {{.worker = "cpu: x86-64-v3"}, cpu("aes pni popcnt sse4_1 sse4_2 ssse3 avx"), "avx2"},
      {{.worker = "cpu: host"}, cpu("pni ssse3 sse4_1"), "popcnt, sse4_2, which Talos needs"},
      {{.worker = "cpu: Haswel"}, nothing, "did you mean \"Haswell\""},
      {{.worker = "vm: {allow-ksm: false}"}, nothing, "lacks vm.allow-ksm", 8},
      {{.worker = "vm: {machine: pc-q35-10.0}"}, nothing, "lacks that vm.machine", 8},
      {{.worker = "disks: {d: {size: 1Gi, options: {format: qcow2}}}"}, nothing, "a qcow2 disk"},
      {{.worker = "vm: {usb0: mapping=zigbee}"}, no_mappings, "USB mapping \"zigbee\""},
      {{.worker = "vm: {virtiofs0: media}"}, no_mappings, "directory mapping \"media\""},
      {{.network = "mtu: 9000"}, bridge({.name = "vmbr0"}), "MTU below 9000"},
      {{.network = "mtu: 1500"}, bridge({.name = "vmbr0", .mtu = 1450}), "MTU below 1500"},
      {{.network = "vlan: 7"}, plain_vnet, "vnet vmbr0 is not VLAN-aware"},
      {{.network = "vlan: 7"}, plain_vnet, "vnet vmbr0 is not VLAN-aware", 8},
      {{.network = "vlan: 7"},
       bridge({.name = "vmbr0", .vlan_aware = false, .port = ""}),
       "and has none"},
  };
  for (const auto& c : cases) {
    World world(small_fleet(c.fleet), with_proxmox(c.change, c.major));
    EXPECT_TRUE(world.run({"doctor"}).is(1, {c.said}));
    EXPECT_TRUE(is_refused_early(world, {c.said}));
  }
  for (const int major : {8, 9}) {
    World fitting(
        small_fleet({.network = "vlan: 7, mtu: 9000", .worker = "cpu: Haswell"}),
        with_proxmox(bridge({.name = "vmbr0", .zone = major == 8 ? "lab" : "", .mtu = 9000}),
                     major));
    EXPECT_TRUE(fitting.converges());
  }
}

}  // namespace
}  // namespace slipway::test
