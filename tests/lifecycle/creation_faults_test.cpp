// What goes wrong on real sites while a cluster is being made.

#include "tests/lifecycle/small_fleet.hpp"

namespace slipway::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

int make_foreign_vm(World& world, int vmid, const std::string& name) {
  world.proxmox().administer(
      "POST", "/nodes/pve1/qemu",
      {{"vmid", std::to_string(vmid)}, {"name", name}, {"scsi0", "local-lvm:1"}});
  return vmid;
}

TEST(Creation, TakesAnEndpointWithTheApisPath) {
  World world(replace_all(small_fleet(), ":8006", ":8006/api2/json/"));
  EXPECT_TRUE(world.converges());
}

TEST(Creation, UploadsTheImageWhenTheHostsMayNotDownloadIt) {
  World world(small_fleet());
  const Value before = world.proxmox().snapshot();
  world.fault({"downloads-refused"});
  EXPECT_TRUE(world.converges());
  EXPECT_EQ(count_writes(world, "/upload"), 2);
  EXPECT_TRUE(destroy(world).is(0));
  EXPECT_EQ(world.proxmox().snapshot(), before);
}

TEST(Creation, ASlowUploadWhoseReplyWasLostLeavesNoIsoWithKeys) {
  World world(small_fleet({.cluster = "talos: {delivery: iso}"}));
  world.fault({"task-slow", "imgcopy", "600"});
  world.fault({"lose-reply", "POST", "*/upload"});
  ASSERT_TRUE(apply(world).is(0));
  world.pass(15min);
  const Value contents = world.proxmox().snapshot();
  EXPECT_FALSE(contents["files"].empty()) << "the boot image";
  for (const Value::Entry& file : contents["files"].entries())
    EXPECT_FALSE(file.key.ends_with(".iso")) << file.key;
}

TEST(Creation, RejoinsALongDownloadAfterAnInterruption) {
  World world(small_fleet(), {.scenario = {.hosts = 1}});
  world.fault({"task-slow", "download", "3600"});
  world.on_tick = [&] { world.is_stopping = world.proxmox().has_running_tasks(); };
  ASSERT_TRUE(apply(world).is(1, {"Stopped", "again to continue"}));
  world.on_tick = {};
  EXPECT_TRUE(world.converges());
  EXPECT_EQ(count_writes(world, "/download-url"), 1);
}

TEST(Creation, BootsTheIsoWhereTheStorageCannotImport) {
  World world(small_fleet(), {.scenario = {.pve_major = 8}});
  std::string boot_order;
  world.on_tick = [&] {
    if (auto vm = world.proxmox().find_vm("a-w-1"); vm && boot_order.empty())
      boot_order = vm->config["boot"];
  };
  EXPECT_TRUE(apply(world).is(
      0, {"install from the ISO", "`pvesm set local --content backup,import,iso,vztmpl`"}));
  EXPECT_THAT(boot_order, testing::StartsWith("order=scsi0;"));
  EXPECT_TRUE(world.plans_nothing());
}

TEST(Creation, SaysHowToLetTheImageStorageHoldWhatIsNeeded) {
  const std::string cloud_image =
      "distribution: k3s, image: {url: 'https://images.example.net/a.qcow2', sha256: " +
      std::string(64, 'a') + "}";
  World fresh(small_fleet({.cluster = cloud_image}), {.scenario = {.pve_major = 8}});
  EXPECT_TRUE(is_refused_early(fresh, {"`pvesm set local --content backup,import,iso,vztmpl`"}));
  fresh.edit("storage: local-lvm", "storage: local-lvm, imageStorage: local-lvm");
  EXPECT_TRUE(is_refused_early(fresh, {"set proxmox.imageStorage to a directory"}));

  World bare(small_fleet(), with_proxmox([](lab::proxmox::ClusterSetup& setup) {
               setup.storages.front().content = {"snippets"};
             }));
  EXPECT_TRUE(is_refused_early(bare, {"`pvesm set local --content iso,snippets`"}));
}

/// Leaves that node in its firmware, from which a restart would take it further.
void create_but_for(World& world, const std::string& node) {
  world.fault({"never-boots", node});
  const Duration end = world.clock().elapsed() + 30s;
  world.on_tick = [&] { world.is_stopping = world.clock().elapsed() > end; };
  EXPECT_TRUE(apply(world).is(1, {"for Talos to boot"}));
  world.on_tick = {};
  world.fault({"clear"});
}

TEST(Creation, RestartsANodeThatNeverBootedWithoutWaitingForIt) {
  for (const char* node : {"a-cp-1", "a-w-1"}) {
    World world(small_fleet({.worker = "disks: {x: {size: 8Gi}}"}));
    create_but_for(world, node);
    world.edit("disks: {x: {size: 8Gi}}", "cpu: host");
    world.edit("controlPlane: {count: 1}", "controlPlane: {count: 1, cpu: host}");
    EXPECT_TRUE(world.converges({"--allow-data-loss", "a"})) << node;
    EXPECT_EQ(vm_named(world, node).config.at("cpu"), "host");
    EXPECT_FALSE(vm_named(world, "a-w-1").config.contains("scsi1"));
  }
}

TEST(Creation, RebootsANodeThatNeverBooted) {
  World world(small_fleet());
  create_but_for(world, "a-w-1");
  EXPECT_TRUE(world.run({"reboot", "a-w-1", "--yes"}).is(0));
  EXPECT_TRUE(world.converges());
}

TEST(Creation, ANicThatTheGuestKeepsGoesAtARestartThatThePlanShowed) {
  const std::string nic = "nics: {san: {bridge: vmbr1, subnet: 10.9.0.0/24}}";
  World world(small_fleet({.worker = nic}));
  create_but_for(world, "a-w-1");
  world.edit(nic, "nics: {}");
  EXPECT_TRUE(apply(world).is(1, {"hot-unplugging", "a restart that the plan did not show"}));
  EXPECT_EQ(vm_named(world, "a-w-1").starts, 1);
  EXPECT_TRUE(world.converges());
  EXPECT_FALSE(vm_named(world, "a-w-1").config.contains("net1"));
}

TEST(Creation, WaitsForASlowGuestAgent) {
  World world(small_fleet({.network = "addressing: dhcp"}));
  world.fault({"agent-delay", "120"});
  world.fault({"agent-timeouts", "3"});
  EXPECT_TRUE(world.converges());
}

TEST(Creation, ReadsBeforeRepeatingAWriteWhoseReplyWasLost) {
  World world(small_fleet(), {.scenario = {.pace = lab::Pace::real}});
  for (const char* path : {"/nodes/*/qemu", "*/download-url", "*/status/start"})
    world.fault({"lose-reply", "POST", path, "2"});
  world.fault({"lose-reply", "PUT", "*/resize", "2"});
  EXPECT_TRUE(world.converges());
  for (const char* ending : {"/qemu", "/download-url", "/status/start"})
    EXPECT_EQ(count_writes(world, ending), 2) << ending;
  EXPECT_THAT(vm_named(world, "a-w-1").config["scsi0"], HasSubstr("size=32G"));
}

TEST(Creation, ShowsATasksWarningsAndGoesOn) {
  World world(small_fleet());
  world.proxmox().faults().tasks.push_back({.type = "qmcreate",
                                            .effect = lab::proxmox::TaskFault::Effect::warn,
                                            .message = "thin pool is nearly full"});
  EXPECT_TRUE(apply(world).is(0, {"thin pool is nearly full"}));
}

TEST(Creation, StopsAtAFailedTaskWithItsReasonAndResumes) {
  World world(small_fleet());
  world.proxmox().faults().tasks.push_back({.type = "qmcreate", .message = "no space left"});
  EXPECT_TRUE(apply(world).is(1, {"no space left"}));
  EXPECT_EQ(count_writes(world, "/qemu"), 2);
  EXPECT_TRUE(world.converges());
}

TEST(Creation, ABadPatchIsAnErrorAndNotAHungNode) {
  World world(small_fleet({.worker = "talos: {patches: [{machine: {nodeLabels: {nope!: x}}}]}"}));
  EXPECT_TRUE(apply(world).is(1, {"a-w-1", "nope!"}));
  world.edit("nope!", "fine");
  EXPECT_TRUE(world.converges());
}

TEST(FieldFailure, ARepublishedImageReplacesNothing) {
  World world(small_fleet());
  ASSERT_TRUE(world.converges());
  world.fault({"republish"});
  world.edit("controlPlane:", "talos: {boot: iso, delivery: iso}, controlPlane:");
  for (const std::string& change : world.planned()) EXPECT_THAT(change, HasSubstr("delete image"));
  EXPECT_TRUE(world.converges());
  EXPECT_EQ(vm_named(world, "a-w-1").starts, 1);
}

TEST(FieldFailure, ARecordedVmidThatSomeoneElseTookIsLeftAlone) {
  World world(small_fleet());
  world.fault({"task-fails", "qmcreate", "always"});
  ASSERT_TRUE(apply(world).is(1));
  world.fault({"clear"});
  const int vmid = make_foreign_vm(world, 100, "a-cp-1");
  const auto config = world.proxmox().find_vm(vmid)->config;

  EXPECT_TRUE(destroy(world).is(0, {"100"}));
  ASSERT_EQ(world.proxmox().vms().size(), 1U);
  EXPECT_EQ(world.proxmox().find_vm(vmid)->config, config);
}

TEST(FieldFailure, VolumesFindTheirDisksWhateverTheLetters) {
  for (const int major : {8, 9}) {
    World world(small_fleet({.worker = "disks: {x: {size: 32Gi}, y: {size: 32Gi}}", .workers = 4}),
                {.scenario = {.pve_major = major}});
    ASSERT_TRUE(world.converges());
    for (const char* name : {"a-w-1", "a-w-2", "a-w-3", "a-w-4"}) {
      EXPECT_THAT(world.site().find_node(name)->volumes,
                  testing::ElementsAre(testing::Pair("x", "scsi1"), testing::Pair("y", "scsi2")));
    }
  }
}

TEST(FieldFailure, TheInstallerIsTheBootImagesTwin) {
  const auto installed = [](const std::string& boot) {
    World world(small_fleet(
        {.cluster = "talos: {extensions: [siderolabs/iscsi-tools], boot: " + boot + "}"}));
    EXPECT_TRUE(world.converges());
    const auto node = world.site().find_node("a-w-1").value();
    return std::tuple(node.os.version, node.os.schematic, node.os.platform, node.addresses);
  };
  EXPECT_EQ(installed("iso"), installed("image"));
}

TEST(FieldFailure, AVmidTakenAtTheLastMomentIsGivenUp) {
  World world(small_fleet());
  world.fault({"steal-vmid", "2"});
  EXPECT_TRUE(world.converges());
  EXPECT_EQ(world.proxmox().vms().size(), 4U);
  EXPECT_TRUE(destroy(world).is(0));
  EXPECT_EQ(world.proxmox().vms().size(), 2U);
}

TEST(FieldFailure, APinnedVmidsHolderIsNamed) {
  World world(small_fleet({.worker = "nodes: {1: {vmid: 300}}"}));
  make_foreign_vm(world, 300, "mail");
  world.pass(30s);
  EXPECT_TRUE(is_refused_early(world, {"300", "mail"}));
}

TEST(FieldFailure, VmsOnAHostThatIsDownAreNeitherRemadeNorForgotten) {
  World world(
      small_fleet({.proxmox = "hosts: [pve1, pve2, pve3]", .worker = "nodes: {1: {host: pve3}}"}));
  ASSERT_TRUE(world.converges());
  world.fault({"host-down", "pve3"});
  world.pass(1min);
  EXPECT_TRUE(world.run({"plan"}).is(0, {"pve3"}));
  EXPECT_THAT(world.planned(), IsEmpty());
  EXPECT_THAT(world.run({"status"}).out, HasSubstr("pve3 does not answer"));

  world.edit("w: {count: 1", "w: {count: 2");
  EXPECT_TRUE(apply(world).is(1, {"pve3"}));
  EXPECT_TRUE(world.site().find_node("a-w-2").value().is_ready);

  world.fault({"host-down", "pve3", "off"});
  EXPECT_TRUE(world.converges());
  EXPECT_EQ(count_writes(world, "/qemu"), 3);
}

TEST(FieldFailure, APlanNeverWaitsAndAWaitNamesItsNode) {
  World world(small_fleet());
  ASSERT_TRUE(world.converges());
  world.edit("w: {count: 1", "w: {count: 2");
  const Duration before = world.clock().elapsed();
  EXPECT_THAT(world.planned(), testing::Contains("create vm a-w-2"));
  EXPECT_EQ(world.clock().elapsed(), before);

  world.fault({"never-boots", "a-w-2"});
  EXPECT_TRUE(apply(world).is(1, {"a-w-2", "gave up after", "console"}));
}

TEST(FieldFailure, ASlowStorageGetsFewAllocationsAtOnceAndLockTimeoutsAreRetried) {
  World world(small_fleet({.workers = 5}), {.scenario = {.hosts = 1, .pace = lab::Pace::real}});
  world.fault({"storage-lock", "local-lvm", "3"});
  world.fault({"task-slow", "qmcreate", "1800"});
  std::ptrdiff_t most = 0;
  world.on_tick = [&] {
    most = std::max(most, std::ranges::count_if(world.proxmox().tasks(), [](const auto& task) {
                      return task.type == "qmcreate" && task.exit_status.empty();
                    }));
  };
  EXPECT_TRUE(world.converges());
  EXPECT_EQ(most, 2);
  EXPECT_EQ(count_writes(world, "/qemu"), 6 + 3);
  EXPECT_THAT(world.proxmox_writes(), Each(Not(testing::StartsWith("DELETE"))));
}

}  // namespace
}  // namespace slipway::test
