// A Proxmox host that is down, comes back, or leaves its cluster.

#include <algorithm>

#include "base/text.hpp"
#include "tests/day_two/rig.hpp"

namespace slipway::test {
namespace {

/// The host of a-w-1 or a-w-2 that has neither the API, the template nor the control plane.
class LostHost : public testing::TestWithParam<const char*> {
 protected:
  LostHost() {
    for (const char* name : {"a-w-1", "a-w-2"}) {
      if (!is_one_of(rig.vm(name).host, {"pve1", rig.vm("a-cp-1").host})) node = name;
    }
    host = rig.vm(node).host;
  }

  void lose_host() {
    rig.world.fault({"host-down", host});
    rig.world.pass(1min);
  }

  Outcome destroy() {
    return rig.world.run({"destroy", "--all", "--yes", "--allow-data-loss", "a"});
  }

  /// How many of slipway's files and template copies the site has.
  std::ptrdiff_t leftovers() {
    const Value site = rig.world.proxmox().snapshot();
    return std::ranges::count_if(
               site["files"].entries(),
               [](const Value::Entry& file) { return contains(file.key, "slipway"); }) +
           std::ranges::count_if(rig.world.proxmox().vms(),
                                 [](const auto& vm) { return vm.name.starts_with("slipway"); });
  }

  Rig rig{{.control_plane = "count: 1", .cluster = GetParam()}};
  std::string node;
  std::string host;
};

TEST_P(LostHost, HoldsUpNothingAndIsClearedUpOnceItIsBack) {
  rig.world.fault({"destroy", node});
  lose_host();
  ASSERT_TRUE(rig.converges());
  ASSERT_TRUE(destroy().is(0, {"a later run deletes it"}));
  EXPECT_EQ(leftovers(), 1);
  ASSERT_TRUE(rig.converges());

  rig.world.fault({"host-down", host, "off"});
  rig.world.pass(1min);
  ASSERT_TRUE(destroy().is(0));
  EXPECT_EQ(leftovers(), 0);
}

TEST_P(LostHost, ThatHasLeftItsClusterNeedsOnlyItsVmsConfigsMoved) {
  lose_host();
  rig.world.fault({"host-removed", host});
  EXPECT_TRUE(rig.apply().is(1, {"has left the Proxmox cluster", "rm /etc/pve/nodes/" + host}));
  rig.world.fault({"relocate", node, "pve1"});
  ASSERT_TRUE(rig.converges());
  EXPECT_TRUE(destroy().is(0));
}

INSTANTIATE_TEST_SUITE_P(On, LostHost, testing::Values("", "distribution: k3s, template: 9000"),
                         [](const auto& test) { return test.index == 0 ? "Talos" : "K3s"; });

TEST(LostHostDuringFirstBoot, KeepsItsIsoAndTheOperatorIsTold) {
  Rig rig({.control_plane = "count: 1, hosts: [pve1, pve2]",
           .workers = "w: {count: 1, hosts: [pve3]}",
           .cluster = "talos: {delivery: iso}"},
          false);
  rig.world.on_tick = [&] {
    const auto vm = rig.world.proxmox().find_vm("a-w-1");
    rig.world.is_stopping = vm && vm->is_running;
  };
  ASSERT_TRUE(rig.apply().is(1, {"Stopped"}));
  rig.world.on_tick = {};
  rig.world.fault({"destroy", "a-w-1"});
  rig.world.fault({"host-down", "pve3"});
  rig.shape.workers = "w: {count: 1, hosts: [pve1]}";
  EXPECT_TRUE(rig.apply().is(0, {"first-boot ISO", "on pve3"}));
  EXPECT_TRUE(rig.world.plans_nothing());
}

}  // namespace
}  // namespace slipway::test
