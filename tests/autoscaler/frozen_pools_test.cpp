// On-demand nodes that format 1's provider made. See tests/day_two/format-1/README.md.

#include "tests/autoscaler/rig.hpp"
#include "tests/harness/frozen/frozen.hpp"

namespace slipway::test {
namespace {

class FormatOnePools : public testing::TestWithParam<std::string> {
 protected:
  Frozen frozen{"format-1/autoscaled-" + GetParam()};
  Rig rig{frozen.fleet(), frozen.options(), [this](Rig& made) { thaw(made); }};

 private:
  void thaw(Rig& made) {
    made.starts_provider = false;
    frozen.thaw(made.world, made.platform, [&](Journal& journal) {
      made.starts_provider = true;
      made.journal = &journal;
      ASSERT_TRUE(made.world.converges());
      ASSERT_TRUE(
          made.until([&] { return code_of([&] { made.client.refresh(); }) == RpcCode::ok; }));
      made.stand_in.reset();
      ASSERT_TRUE(made.grows_to(2));
      ASSERT_TRUE(made.grows_to(1, "rich"));
      made.world.pass(10s);
    });
    made.start_replica();
  }
};
INSTANTIATE_TEST_SUITE_P(Frozen, FormatOnePools, testing::Values("talos", "k3s"),
                         [](const auto& distribution) { return distribution.param; });

TEST_P(FormatOnePools, KeepTheirNodesAndStillGrowAndShrink) {
  ASSERT_TRUE(rig.settles_at(2));
  ASSERT_TRUE(rig.settles_at(1, "rich"));
  ASSERT_TRUE(disturbs_only(rig.world, {}));
  rig.world.pass(10s);
  ASSERT_TRUE(rig.grows_to(3));
  EXPECT_TRUE(rig.world.plans_nothing());
  rig.delete_all();
  EXPECT_TRUE(rig.settles_at(0));
}

}  // namespace
}  // namespace slipway::test
