// The commands that delete nodes and disks.

#include <utility>

#include "base/text.hpp"
#include "tests/stake/support.hpp"

namespace slipway::test {
namespace {

constexpr const char* two_workers = "controlPlane: {count: 1}, workers: {w: {count: 2}}";
constexpr const char* db_on_second = "loses claim default/db, in /var/lib/db on a-w-2";

TEST(Nodes, OneThatHoldsAVolumeGoesOnlyByNameWhicheverCommandTakesIt) {
  World world(fleet_with(two_workers));
  ASSERT_TRUE(apply_with(world).is(0));
  plant(world, volume("db", local_on("a-w-2")));
  EXPECT_TRUE(world.run({"replace", "a-w-2", "--yes"}).is(2, {db_on_second, "LOSES DATA"}));
  EXPECT_TRUE(world.run({"destroy", "--all", "--yes"}).is(2, {"loses claim default/db"}));
  EXPECT_TRUE(world.run({"reboot", "a-w-2", "--yes"}).is(0));
  EXPECT_TRUE(world.run({"replace", "a-w-1", "--yes"}).is(0));

  world.edit("count: 2", "count: 1");
  EXPECT_TRUE(apply_with(world).is(2, {db_on_second, "--allow-data-loss a"}));
  EXPECT_TRUE(world.proxmox().find_vm("a-w-2"));
  EXPECT_TRUE(world.converges(losing_a));
}

TEST(Nodes, ARemovedDiskNamesWhatIsOnIt) {
  World world(fleet_with("controlPlane: {count: 1, disks: {x: {size: 10Gi}}}"));
  ASSERT_TRUE(apply_with(world).is(0));
  plant(world,
        volume("on", local_on("a-cp-1", "/var/mnt/x/on")) + volume("off", local_on("a-cp-1")));
  world.edit(", disks: {x: {size: 10Gi}}", "");
  const Outcome plan = world.run({"plan"});
  EXPECT_TRUE(plan.is(0, {"loses claim default/on, in /var/mnt/x/on on a-cp-1"}));
  EXPECT_FALSE(contains(plan.out, "default/off"));
}

TEST(Nodes, AClusterThatCannotBeAskedMayHoldAnything) {
  World world(fleet_with(two_workers));
  ASSERT_TRUE(apply_with(world).is(0));
  world.fault({"stop", "a-cp-1"});
  world.edit("count: 2", "count: 1");
  EXPECT_TRUE(apply_with(world).is(2, {"the cluster cannot be asked", "--allow-data-loss a"}));
  EXPECT_TRUE(world.converges(losing_a));
}

TEST(Nodes, AVolumeThatComesAfterThePlanStopsTheRemoval) {
  World world(fleet_with(two_workers));
  ASSERT_TRUE(apply_with(world).is(0));
  plant(world, volume("db", local_on("a-w-2")));
  world.edit("count: 2", "count: 1");
  bool has_planned = false;
  world.on_http = [&](const HttpRequest& request) {
    if (contains(request.url, "/persistentvolumes") && !std::exchange(has_planned, true))
      return HttpResponse{200, "", {}, R"({"kind": "PersistentVolumeList", "items": []})"};
    return world.site().send(request);
  };
  EXPECT_TRUE(apply_with(world).is(1, {"data-loss that the plan did not show"}));
  EXPECT_TRUE(world.proxmox().find_vm("a-w-2").value().is_running);
}

}  // namespace
}  // namespace slipway::test
