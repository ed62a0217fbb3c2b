// k3s's default class keeps volumes on the boot disk, and an edit replaces the nodes that read it.

#include "tests/stake/support.hpp"

namespace slipway::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::IsEmpty;

TEST(KeepNodes, ThePlanNamesTheWayToSaveTheVolumesAndThatWayConverges) {
  World world(fleet_with("distribution: k3s, template: 9000, controlPlane: {count: 1}"));
  Platform platform(world);
  ASSERT_TRUE(apply_with(world).is(0));
  plant(world, database());
  world.pass(10s);
  const auto folders = [&] { return platform.lab().machine("a-cp-1").folders; };
  ASSERT_THAT(folders(), ElementsAre(EndsWith("_default_data-db-0")));

  world.edit("0/24}", "0/24, ntp: [10.1.0.1]}");
  EXPECT_TRUE(apply_with(world).is(2, {"loses claim default/data-db-0", "apply --keep-nodes"}));
  EXPECT_TRUE(
      world.run({"plan", "--keep-nodes"}).is(0, {"No changes", "keep their old network.ntp"}));
  EXPECT_FALSE(world.plans_nothing()) << "a plan records nothing";
  ASSERT_TRUE(world.converges({"--keep-nodes"}));
  world.edit(", ntp: [10.1.0.1]", "");
  EXPECT_TRUE(world.plans_nothing()) << "the node has what the file says again";
  EXPECT_THAT(folders(), ElementsAre(EndsWith("_default_data-db-0")));

  world.edit("count: 1", "count: 1, disks: {x: {size: 10Gi}}");
  EXPECT_TRUE(apply_with(world, {"--keep-nodes"}).is(2, {"disks changed", "data-db-0"}));
  world.edit(", disks: {x: {size: 10Gi}}", "");
  world.edit("0/24}", "0/24, ntp: [192.0.2.1]}");
  ASSERT_TRUE(world.converges(losing_a));
  EXPECT_THAT(folders(), IsEmpty());
}

}  // namespace
}  // namespace slipway::test
