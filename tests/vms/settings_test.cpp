// What counts as a change to a VM's config.

#include "base/masking.hpp"
#include "tests/vms/site.hpp"

namespace slipway::test {
namespace {

using testing::HasSubstr;

std::string on_the_drive(World& world, const std::string& name) {
  return by_hand(world, name, "GET", "/cloudinit/dump", {{"type", "network"}}).text();
}

TEST(CloudInit, ANewGatewayReachesTheDriveAndTheNodeRestartsOnce) {
  for (const std::string delivery : {"api", "iso"}) {
    SCOPED_TRACE(delivery);
    World world(small_fleet({.cluster = "talos: {delivery: " + delivery + "}",
                             .network = "gateway: 10.1.0.1, nodes: [10.1.0.10-10.1.0.19]",
                             .workers = 0}));
    ASSERT_TRUE(world.converges());
    // The router moves while the node is off.
    world.on_rpc = [&](const RpcRequest& request) {
      auto segments = world.site().network().segments();
      for (lab::Segment& segment : segments) {
        if (segment.gateway.str() != "10.1.0.1" || vm_named(world, "a-cp-1").starts < 2) continue;
        segment.gateway = *Ipv4::parse("10.1.0.9");
        world.site().network().set_segments(segments);
      }
      return world.site().call(request);
    };
    world.edit("gateway: 10.1.0.1,", "gateway: 10.1.0.9,");
    ASSERT_TRUE(world.converges());
    EXPECT_THAT(vm_named(world, "a-cp-1").config.at("ide0"), HasSubstr("cloudinit"));
    EXPECT_THAT(on_the_drive(world, "a-cp-1"), HasSubstr("gateway: '10.1.0.9'"));
    EXPECT_THAT(on_the_drive(world, "a-cp-1"), testing::Not(HasSubstr("'10.1.0.1'")));
    EXPECT_EQ(vm_named(world, "a-cp-1").starts, 2);
  }
}

TEST(CloudInit, ResolversFollowTheFileWithoutARestart) {
  World world(small_fleet({.network = "nameservers: [9.9.9.9], searchDomain: old.example"}));
  ASSERT_TRUE(world.converges());
  world.edit("9.9.9.9], searchDomain: old.example", "1.1.1.1, 8.8.8.8]");
  ASSERT_TRUE(world.converges());
  const auto vm = vm_named(world, worker);
  EXPECT_EQ(vm.config.at("nameserver"), "1.1.1.1 8.8.8.8");
  EXPECT_FALSE(vm.config.contains("searchdomain"));
  EXPECT_EQ(vm.starts, 1);
}

TEST(Defaults, StatingOrDroppingOneIsNoChange) {
  const std::string plain = "cores: 1, disks: {d: {size: 8Gi}}";
  const std::string stated =
      "cores: 1, vm: {acpi: true, numa: false, sockets: 1, cpulimit: 0.0, tablet: true, vga: std, "
      "hotplug: 'usb,disk,network', machine: pc, protection: false, balloon: 0, ostype: l26}, "
      "disks: {d: {size: 8Gi, options: {backup: true, replicate: true, cache: none, iops: 0}}}";
  for (const auto& [from, to] : {std::pair(plain, stated), std::pair(stated, plain)}) {
    World world(small_fleet({.worker = from}));
    ASSERT_TRUE(world.converges());
    // As Proxmox's own forms do with a default.
    by_hand(world, worker, "POST", "/status/stop");
    by_hand(world, worker, "PUT", "/config", {{"delete", "cores"}});
    by_hand(world, worker, "POST", "/status/start");
    world.pass(1min);
    world.edit(from, to);
    EXPECT_TRUE(world.plans_nothing()) << to;
  }
}

TEST(Defaults, AnOverrideThatIsDroppedGivesWayToSlipwaysOwnValue) {
  World world(small_fleet({.worker = "vm: {balloon: 2048}"}));
  ASSERT_TRUE(world.converges());
  world.edit("balloon: 2048", "");
  ASSERT_TRUE(world.converges());
  EXPECT_EQ(vm_named(world, worker).config["balloon"], "0");
}

TEST(Defaults, ARateThatProxmoxRespellsIsNoChange) {
  World world(small_fleet({.worker = "disks: {d: {size: 8Gi, options: {bps_rd: 5000000, "
                                     "iops_wr: 10, iops_wr_max: 20, iops_wr_length: 5}}}"}));
  EXPECT_TRUE(world.converges());
  EXPECT_THAT(vm_named(world, worker).config["scsi1"], HasSubstr("mbps_rd=4.768"));
  EXPECT_EQ(vm_named(world, worker).starts, 1);
}

TEST(Plan, ADisksLinkIsNoSecret) {
  const std::string match =
      "'/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-scsi1' in disk.symlinks";
  EXPECT_EQ(mask_credentials(match), match);
  EXPECT_EQ(mask_credentials("/dev/QmFzZTY0IHRoYXQgU3RhcnRzIExpa2UgQSBQYXRo"), masked);
}

}  // namespace
}  // namespace slipway::test
