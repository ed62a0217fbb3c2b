// What is made first when a storage cannot take every VM at once.

#include <fmt/core.h>

#include "tests/lifecycle/small_fleet.hpp"

namespace slipway::test {
namespace {

TEST(CreationOrder, EveryClustersFirstTwoControlPlanesComeBeforeAnyOtherVm) {
  std::string fleet = small_fleet();
  fleet.erase(fleet.find("  a: "));
  for (const int number : {1, 2, 3}) {
    fleet += fmt::format(
        "  c{0}: {{network: {{subnet: 10.{0}.0.0/24}}, controlPlane: {{count: 3}}, "
        "workers: {{w: {{count: 3}}}}}}\n",
        number);
  }
  World world(fleet, {.scenario = {.pace = lab::Pace::real}});
  Words first_wave;
  world.on_tick = [&] {
    for (const auto& vm : world.proxmox().vms()) {
      if (first_wave.size() < 6 && !vm.name.empty() && !is_one_of(vm.name, first_wave))
        first_wave.push_back(vm.name);
    }
  };

  ASSERT_TRUE(apply(world).is(0, {"once, on c1-cp-1", "once, on c2-cp-2", "once, on c3-cp-3"}));

  EXPECT_THAT(first_wave, testing::UnorderedElementsAre("c1-cp-1", "c1-cp-2", "c2-cp-2", "c2-cp-3",
                                                        "c3-cp-3", "c3-cp-1"));
}

}  // namespace
}  // namespace slipway::test
