#include <gmock/gmock.h>

#include "tests/harness/world.hpp"
#include "tests/support/paths.hpp"

namespace slipway::test {
namespace {

class RoundTrip : public testing::TestWithParam<int> {};

TEST_P(RoundTrip, QuickstartAppliesPlansEmptyAndLeavesProxmoxAsItWas) {
  REQUIRE_UPSTREAM();
  World world(example_fleet("quickstart"), {.scenario = {.pve_major = GetParam()}});
  const Value before = world.proxmox().snapshot();

  ASSERT_TRUE(world.converges());
  EXPECT_EQ(world.kube("home").list({"v1", "Node"}).size(), 6U);
  EXPECT_EQ(world.site().record("home").bootstraps, 1);

  ASSERT_TRUE(world.run({"destroy", "--all", "--yes", "--allow-data-loss", "home"}).is(0));
  EXPECT_EQ(world.proxmox().snapshot(), before);
}

INSTANTIATE_TEST_SUITE_P(Proxmox, RoundTrip, testing::Values(8, 9));

}  // namespace
}  // namespace slipway::test
