// What Proxmox holds about an on-demand node's VM, and what its host has room for.

#include "tests/autoscaler/rig.hpp"

namespace slipway::test {
namespace {

void take_snapshot(Rig& rig, const lab::proxmox::VmView& vm) {
  rig.world.proxmox().administer(
      "POST", "/nodes/" + vm.host + "/qemu/" + std::to_string(vm.vmid) + "/snapshot",
      {{"snapname", "keep-me"}});
}

TEST(OnDemandVm, ItsSnapshotsGoOnlyByName) {
  Rig rig;
  ASSERT_TRUE(rig.grows_to(1));
  const auto vm = rig.vms().front();
  take_snapshot(rig, vm);
  rig.world.rewrite(scaled_fleet("autoscale: {max: 4}, firmware: uefi"));
  EXPECT_TRUE(rig.world.run({"plan"}).is(1, {"would also delete its Proxmox snapshots: keep-me"}));

  rig.client.delete_nodes("burst", {{vm.name, ""}});
  rig.world.pass(1min);
  EXPECT_TRUE(rig.world.proxmox().find_vm(vm.vmid).value().is_running);
  EXPECT_THAT(rig.replicas.front().log, testing::HasSubstr("keep-me"));

  rig.world.rewrite(scaled_fleet("count: 0"));
  EXPECT_TRUE(rig.world.run({"apply", "--yes"}).is(2, {"keep-me", "--allow-data-loss"}));
  EXPECT_TRUE(rig.world.converges({"--allow-data-loss", "home"}));
  EXPECT_FALSE(rig.world.proxmox().find_vm(vm.vmid));
}

TEST(OnDemandVm, IsNotMadeWithoutAFreeDevice) {
  Rig rig(scaled_fleet("autoscale: {max: 4}, pci: [{mapping: gpu}]"),
          {.scenario = {.hosts = 1}, .adjust = [](lab::Scenario& scenario) {
             scenario.site.proxmox.pci_mappings.at(0).devices = 1;
           }});
  rig.client.increase("burst", 2);
  EXPECT_EQ(rig.await_failure().error_code, "NoCapacity");
}

TEST(OnDemandVm, FailsSoonIfItIsPaused) {
  Rig rig;
  rig.client.increase("burst", 1);
  rig.world.on_tick = [&rig, tick = rig.world.on_tick] {
    for (const auto& vm : rig.vms()) {
      if (vm.is_running) rig.world.proxmox().pause(vm.vmid, "io-error");
    }
    tick();
  };
  EXPECT_EQ(rig.await_failure(2min).error_code, "NeverJoined");
  EXPECT_THAT(rig.replicas.front().log, testing::HasSubstr("is paused (io-error)"));
}

}  // namespace
}  // namespace slipway::test
