// What holds for a node's life on every distribution whose nodes slipway runs itself.
#include "base/text.hpp"
#include "tests/day_two/rig.hpp"

namespace slipway::test {
namespace {

class Conformance : public testing::TestWithParam<std::string> {
 protected:
  Rig rig{{.control_plane = "count: 1",
           .workers = "w: {count: 2, disks: {d: {size: 8Gi, use: raw}}}",
           .cluster = GetParam() == "k3s" ? "distribution: k3s, template: 9000" : ""}};
};

TEST_P(Conformance, ARebootWhoseDrainFailsIsCalledOff) {
  rig.deploy(2, 2);
  const auto before = rig.restarts();
  const std::string node =
      rig.kube().list({"v1", "Pod", "default"}).at(0)["spec"]["nodeName"].text();
  EXPECT_TRUE(rig.world.run({"reboot", node, "--yes"}).is(1));
  EXPECT_THAT(rig.cordoned_nodes(), testing::IsEmpty());
  EXPECT_TRUE(rig.world.plans_nothing());
  EXPECT_EQ(rig.restarts(), before);
}

TEST_P(Conformance, StartingAStoppedNodeIsAllTheRebootThatItGets) {
  const int starts = rig.restarts().at("a-w-1").first;
  rig.administer("a-w-1", "POST", "/status/stop");
  rig.world.pass(10s);
  ASSERT_TRUE(rig.world.run({"reboot", "a-w-1", "--yes"}).is(0));
  EXPECT_EQ(rig.restarts().at("a-w-1").first, starts + 1);
  EXPECT_TRUE(rig.world.plans_nothing());
}

TEST_P(Conformance, ADeletedNodeIsNamedAndComesBackWithAReboot) {
  rig.kube().remove({"v1", "Node", "", "a-w-1"});
  EXPECT_TRUE(rig.world.run({"plan"}).is(0, {"the Node of a-w-1 was deleted"}));
  ASSERT_TRUE(rig.world.run({"reboot", "a-w-1", "--yes"}).is(0));
  EXPECT_EQ(rig.node_names(), rig.vm_names());
}

TEST_P(Conformance, ARollThatIsCutShortGoesOnAndRestartsEachNodeOnce) {
  const auto before = rig.restarts();
  rig.shape.workers = replace_all(rig.shape.workers, "count: 2", "count: 2, cores: 3");
  rig.world.on_tick = [&] {
    rig.world.is_stopping = rig.world.is_stopping || !rig.vm("a-w-1").is_running;
  };
  EXPECT_TRUE(rig.apply().is(1));
  rig.world.on_tick = [&] { EXPECT_LE(rig.cordoned_nodes().size(), 1U); };
  ASSERT_TRUE(rig.converges());
  for (const char* node : {"a-w-1", "a-w-2"}) {
    EXPECT_EQ(rig.vm(node).config.at("cores"), "3");
    EXPECT_EQ(rig.restarts().at(node).first, before.at(node).first + 1);
  }
  EXPECT_THAT(rig.cordoned_nodes(), testing::IsEmpty());
}

// Only a running node can hand over what is on the disk.
TEST_P(Conformance, ANodeThatSomeoneStoppedComesBackWholeBeforeItLosesADisk) {
  rig.administer("a-w-1", "POST", "/status/stop");
  rig.world.pass(2min);
  rig.shape.workers = "w: {count: 2}";
  bool has_run_whole = false;
  rig.world.on_tick = [&] {
    const auto vm = rig.vm("a-w-1");
    has_run_whole = has_run_whole || (vm.is_running && vm.config.contains("scsi1"));
  };
  ASSERT_TRUE(rig.converges({"--allow-data-loss", "a"}));
  EXPECT_TRUE(has_run_whole);
  EXPECT_FALSE(rig.vm("a-w-1").config.contains("scsi1"));
}

INSTANTIATE_TEST_SUITE_P(, Conformance, testing::Values("talos", "k3s"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace slipway::test
