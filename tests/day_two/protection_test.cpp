// Secure Boot, encryption, and who is given the secrets.

#include <filesystem>

#include "base/text.hpp"
#include "tests/day_two/rig.hpp"

namespace slipway::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;

TEST(SecureBoot, APoolGetsItWithATpmAndKeepsItThroughAnUpgrade) {
  Rig rig(
      {.control_plane = "count: 1",
       .workers =
           "w: {count: 1, talos: {secureBoot: true, encryption: tpm}, disks: {data: {size: 5Gi}}}",
       .cluster = "talos: {version: v1.12.6}"});
  EXPECT_TRUE(rig.world.plans_nothing());
  EXPECT_FALSE(rig.talos("a-cp-1").has_secure_boot);
  EXPECT_THAT(rig.vm("a-w-1").config.at("tpmstate0"), HasSubstr("version=v2.0"));
  for (const std::string version : {"v1.13.9", "v1.14.1"}) {
    rig.shape.cluster = "talos: {version: " + version + "}";
    ASSERT_TRUE(rig.converges());
    EXPECT_TRUE(rig.talos("a-w-1").has_secure_boot);
    EXPECT_THAT(rig.talos("a-w-1").locks,
                ElementsAre(Pair("EPHEMERAL", "tpm"), Pair("STATE", "tpm"), Pair("u-data", "tpm")));
  }
  ASSERT_TRUE(rig.world.run({"destroy", "--all", "--yes", "--allow-data-loss", "a"}).is(0));
  EXPECT_THAT(rig.vm_names(), IsEmpty());
}

TEST(SecureBoot, ANodeThatHasItIsNeverGivenTheUnsignedInstaller) {
  Rig rig({.control_plane = "count: 1, firmware: uefi",
           .workers = "",
           .cluster = "talos: {version: v1.12.6, secureBoot: true}"});
  rig.shape.cluster = "talos: {version: v1.13.9}";
  ASSERT_TRUE(rig.converges());
  EXPECT_TRUE(rig.talos("a-cp-1").os.secure_boot);
}

TEST(Encryption, NeitherItNorSecureBootComesToOrLeavesANodeThatHasData) {
  Rig rig({.control_plane = "count: 1", .workers = "w: {count: 1, firmware: uefi}"});
  rig.shape.workers = "w: {count: 1, talos: {secureBoot: true}}";
  EXPECT_TRUE(rig.refuses({"a-w-1 was installed without Secure Boot", "slipway replace a-w-1"}));
  rig.shape.workers =
      "w: {count: 1, firmware: uefi, talos: {patches: [{apiVersion: v1alpha1, kind: VolumeConfig, "
      "name: STATE, encryption: {provider: luks2, keys: [{slot: 0, nodeID: {}}]}}]}}";
  EXPECT_TRUE(rig.refuses({"expect its plain STATE to be encrypted"}));
  rig.shape.workers = "w: {count: 1, firmware: uefi, talos: {encryption: nodeID}}";
  EXPECT_TRUE(rig.refuses({"slipway replace a-w-1"}));
  ASSERT_TRUE(rig.world.run({"replace", "a-w-1", "--yes"}).is(0));
  EXPECT_TRUE(rig.world.plans_nothing());
  EXPECT_THAT(rig.talos("a-w-1").locks, testing::SizeIs(2));
  rig.shape.workers = "w: {count: 1, firmware: uefi}";
  EXPECT_TRUE(rig.refuses({"lose the key to its EPHEMERAL"}));
}

TEST(FirstContact, AnImpostorWithTheNodesUuidIsSentNothing) {
  Rig rig({.control_plane = "count: 1", .workers = ""}, false);
  rig.world.fault({"impersonated", "a-cp-1"});
  EXPECT_TRUE(
      rig.apply().is(1, {"none of the keys that the node has logged", "it was sent nothing"}));
  EXPECT_THAT(join(rig.writes(), " "), Not(HasSubstr("ApplyConfiguration")));
}

TEST(PatchSecrets, AreReadOnlyForAConfigAndShownNowhere) {
  Rig rig({.control_plane = "count: 1",
           .workers = "",
           .cluster = "talos: {patches: [machine: {certSANs: [file: name.txt]}]}"},
          false);
  EXPECT_TRUE(rig.world.run({"validate"}).is(0));
  std::filesystem::remove(rig.world.path("name.txt"));
  EXPECT_TRUE(rig.apply().is(3, {"name.txt"}));
  EXPECT_THAT(rig.writes(), IsEmpty());
  std::string shown;
  for (const std::string name : {"hunter2.lan", "hunter3.lan"}) {
    write_file(rig.world.path("name.txt"), name + "\n");
    const Outcome applied = rig.apply();
    ASSERT_TRUE(applied.is(0));
    EXPECT_THAT(rig.talos("a-cp-1").config, HasSubstr("- " + name + "\n"));
    shown += applied.out + applied.err + rig.world.run({"validate", "--json"}).out;
  }
  rig.shape.cluster = "";
  shown += rig.apply().out;
  EXPECT_THAT(shown, AllOf(HasSubstr("machine.certSANs: [(secret)] -> [(secret)]"),
                           Not(HasSubstr("hunter"))));
}

}  // namespace

}  // namespace slipway::test
