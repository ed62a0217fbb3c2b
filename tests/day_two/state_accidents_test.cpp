// State that is lost, old or doubled.

#include <filesystem>

#include "base/text.hpp"
#include "cli/program.hpp"
#include "tests/day_two/rig.hpp"

namespace slipway::test {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

class Accident : public testing::Test {
 protected:
  static void copy_folder(const std::string& from, const std::string& to) {
    remove_path(to);
    std::filesystem::copy(from, to, std::filesystem::copy_options::recursive);
  }
  void save_state() { copy_folder(state, saved / "state"); }
  void put_state_back() { copy_folder(saved / "state", state); }
  Outcome recover() { return world.run({"state", "recover", "--yes"}); }
  Outcome destroy() { return world.run({"destroy", "-c", "a", "--yes", "--allow-data-loss", "a"}); }

  void expect_every_write_refused(const Words& said) {
    EXPECT_TRUE(rig.refuses(said));
    EXPECT_TRUE(destroy().is(1, said));
    EXPECT_THAT(rig.writes(), IsEmpty());
  }

  void expect_whole_again() {
    EXPECT_TRUE(world.plans_nothing());
    EXPECT_TRUE(recover().is(0, {"No changes"}));
    ASSERT_TRUE(destroy().is(0));
    EXPECT_EQ(world.proxmox().snapshot(), empty_site);
    EXPECT_THAT(list_directory(copies), IsEmpty());
  }

  void SetUp() override { ASSERT_TRUE(rig.converges()); }

  Rig rig{{.control_plane = "count: 1", .workers = "w: {count: 1}"}, false};
  World& world = rig.world;
  const Value empty_site = world.proxmox().snapshot();
  const TempDir saved;
  const std::string state = world.path(".slipway");
  const std::string copies = world.environment["HOME"] + "/.config/slipway/copies/site";
};

TEST_F(Accident, LostStateComesBackFromItsCopyAlsoAfterANewKey) {
  ASSERT_TRUE(world.run({"state", "rekey"}).is(0));
  remove_path(state);
  expect_every_write_refused({"not in its state", "a-cp-1", "slipway state recover", copies});
  EXPECT_TRUE(world.run({"kubeconfig", "a"}).is(1, {"slipway state recover"}));
  const std::string copy = copies + "/" + list_directory(copies).at(0);
  EXPECT_TRUE(world.run({"state", "migrate", "--from", copy}).is(3, {"slipway state recover"}));
  EXPECT_TRUE(world.run({"state", "recover"}).is(2));
  ASSERT_TRUE(recover().is(0, {copy}));
  expect_whole_again();
}

TEST_F(Accident, AnotherClusterOfTheSameNameLeavesTheCopyAlone) {
  Rig other(rig.shape, false);
  other.world.environment["HOME"] = world.environment["HOME"];
  ASSERT_TRUE(other.converges());
  EXPECT_THAT(list_directory(copies), SizeIs(2));
  remove_path(state);
  ASSERT_TRUE(recover().is(0));
  ASSERT_TRUE(other.world.run({"destroy", "--all", "--yes", "--allow-data-loss", "a"}).is(0));
  EXPECT_THAT(list_directory(copies), SizeIs(1));
  expect_whole_again();
}

TEST_F(Accident, OldStateIsNoticedThoughItKnowsEveryVmAndDoesNotReplaceTheCopy) {
  save_state();
  rig.shape.workers = "w: {count: 1, disks: {raw: {size: 10Gi, use: raw}}}";
  ASSERT_TRUE(rig.converges());
  put_state_back();
  expect_every_write_refused({"is out of date", "slipway state recover"});
  EXPECT_TRUE(world.run({"reboot", "a-w-1", "--yes"}).is(1, {"is out of date"}));
  EXPECT_TRUE(world.run({"replace", "a-w-1", "--yes"}).is(1, {"is out of date"}));
  ASSERT_TRUE(recover().is(0, {"its copy in"}));
  expect_whole_again();
}

TEST_F(Accident, OldStateAloneCatchesUpWithVmsAndNodes) {
  rig.shape.control_plane = "count: 3";
  ASSERT_TRUE(rig.converges());
  save_state();
  rig.shape = {.control_plane = "count: 1", .workers = "w: {count: 2, disks: {x: {size: 10Gi}}}"};
  ASSERT_TRUE(rig.converges());
  put_state_back();
  remove_path(copies);
  expect_every_write_refused({"not in its state", "a-w-2"});
  ASSERT_TRUE(recover().is(0, {"a-w-2", "is taken in", "a-cp-3 has been removed"}));
  expect_whole_again();
}

TEST_F(Accident, WithoutAnyStateNothingIsMadeUp) {
  remove_path(state);
  remove_path(copies);
  expect_every_write_refused({"not in its state"});
  EXPECT_TRUE(recover().is(1, {"no state with its keys"}));
}

TEST_F(Accident, OfTwoCheckoutsThatApplyAtOnceOnlyOneGoesOn) {
  rig.shape.workers = "w: {count: 2}";
  rig.save();
  copy_folder(world.path(""), saved / "other");
  Environment elsewhere = world.environment;
  elsewhere["HOME"] = saved / "home";
  copy_folder(world.environment["HOME"], elsewhere["HOME"]);
  std::optional<int> other;
  world.on_http = [&](const HttpRequest& request) {
    // Both have planned, and read the same stamp.
    if (request.method == "PUT" && !other) {
      const cli::Stream ignored{[](std::string_view /*text*/) {}};
      other = cli::run_program(
          {"apply", "--yes", "-f", saved / "other/fleet.yaml"}, {ignored, ignored},
          {.outside = {world.site(), world.site(), world.clock()}, .environment = elsewhere});
    }
    return world.site().send(request);
  };
  EXPECT_TRUE(world.run({"apply", "--yes"}).is(1, {"another run, with its own copy"}));
  EXPECT_EQ(other, 0);
  EXPECT_THAT(rig.vm_names(), SizeIs(3));
  copy_folder(saved / "other/.slipway", state);
  expect_whole_again();
}

TEST_F(Accident, AStampKeepsTheNotesAndALockedVmStopsNothing) {
  const std::string notes = "Ask Ana\n" + rig.vm("a-cp-1").config.at("description") + "\nfirst";
  rig.administer("a-cp-1", "PUT", "/config", {{"description", notes}});
  rig.shape.workers = "w: {count: 1, labels: {a: b}}";
  ASSERT_TRUE(rig.converges());
  const std::string stamped = rig.vm("a-cp-1").config.at("description");
  EXPECT_NE(trim(stamped), notes);
  EXPECT_EQ(split(trim(stamped), '\n').size(), split(notes, '\n').size());
  EXPECT_TRUE(stamped.starts_with("Ask Ana\n") && trim(stamped).ends_with("\nfirst"));

  world.proxmox().set_config_lock(rig.vm("a-cp-1").vmid, "backup");
  save_state();
  rig.shape.workers = "w: {count: 1, labels: {a: c}}";
  ASSERT_TRUE(rig.converges());
  put_state_back();
  EXPECT_TRUE(rig.refuses({"is out of date", "its copy in"}));
}

TEST_F(Accident, ANodeIsNotMadeEmptyWhileACopyOfItsVmExists) {
  rig.administer("a-w-1", "POST", "/clone", {{"newid", "500"}, {"name", "a-restored"}});
  EXPECT_TRUE(world.plans_nothing());
  const int vmid = rig.vm("a-w-1").vmid;
  world.fault({"destroy", "a-w-1"});
  EXPECT_TRUE(rig.refuses({"VM 500 is a copy of it", "restore it as VM " + std::to_string(vmid)}));
  EXPECT_TRUE(destroy().is(0, {"VM 500 is a copy of it, which is left alone"}));
}

TEST_F(Accident, ARenamedFleetIsToldItsOldName) {
  world.edit("name: site", "name: renamed");
  EXPECT_TRUE(
      world.run({"apply", "--yes"}).is(1, {R"(belongs to the fleet "site", not "renamed")"}));
}

TEST_F(Accident, ACopyThatCannotBeWrittenIsOnlyReported) {
  remove_path(copies);
  write_file(copies, "");
  rig.shape.workers = "w: {count: 2}";
  EXPECT_TRUE(rig.apply().is(0, {"no second copy"}));
}

}  // namespace
}  // namespace slipway::test
