#include "base/text.hpp"
#include "lab/kube/objects.hpp"
#include "lab/services/minio.hpp"
#include "tests/day_two/rig.hpp"

namespace slipway::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

void write_note(Rig& rig, const std::string& name) {
  rig.kube().create(lab::kube::new_object("v1", "ConfigMap", "default", name));
}

bool has_note(Rig& rig, const std::string& name) {
  return rig.kube().get({"v1", "ConfigMap", "default", name}).has_value();
}

std::string back_up(Rig& rig) {
  write_note(rig, "before");
  std::string file = rig.world.path("a.backup");
  EXPECT_TRUE(rig.world.run({"backup", "a", "-o", file}).is(0, {file}));
  write_note(rig, "after");
  return file;
}

Outcome restore(Rig& rig, const std::string& from, const Words& flags = {}) {
  Words words = {"restore", "a", "--from", from, "--yes"};
  words.insert(words.end(), flags.begin(), flags.end());
  return rig.world.run(words);
}

/// All but the fleet file is lost. Returns the key.
std::string lose_laptop(Rig& rig) {
  const std::string home = rig.world.environment["HOME"];
  std::string key(trim(read_file(home + "/.config/slipway/keys/site.key")));
  for (const std::string& path : {home, rig.world.path(".slipway"), rig.world.path("fleet.lock")}) {
    remove_path(path);
  }
  return key;
}

void expect_one_restored_etcd(Rig& rig) {
  EXPECT_TRUE(has_note(rig, "before"));
  EXPECT_FALSE(has_note(rig, "after"));
  EXPECT_EQ(rig.world.site().record("a").bootstraps, 1);
  EXPECT_THAT(rig.etcd_members(), ElementsAre("a-cp-1", "a-cp-2", "a-cp-3"));
  EXPECT_EQ(rig.node_names(), rig.vm_names());
  EXPECT_TRUE(rig.world.plans_nothing());
}

TEST(Restore, AlsoWipesThePartitionThatEtcdHasToItself) {
  Rig rig({.control_plane = "count: 3, talos: {patches: [{apiVersion: v1alpha1, kind: "
                            "VolumeConfig, name: ETCD, provisioning: {maxSize: 2GiB}}]}"});
  ASSERT_TRUE(restore(rig, back_up(rig), losing_data).is(0));
  expect_one_restored_etcd(rig);
}

TEST(Restore, TheKeyAloneBringsBackEveryControlPlaneAndTheState) {
  Rig rig({.cluster = "kubernetes: v1.33.6"}, false);
  const Value empty_site = rig.world.proxmox().snapshot();
  ASSERT_TRUE(rig.converges());
  rig.shape.cluster = "";
  rig.save();
  const std::string file = back_up(rig);
  EXPECT_THAT(read_file(file), Not(HasSubstr("before")));
  for (const char* name : {"a-cp-1", "a-cp-2", "a-cp-3"}) rig.world.fault({"destroy", name});
  const std::string key = lose_laptop(rig);

  EXPECT_TRUE(restore(rig, file).is(1, {"SLIPWAY_STATE_KEY is not set"}));
  EXPECT_FALSE(path_exists(rig.world.environment["HOME"]));
  rig.world.environment["SLIPWAY_STATE_KEY"] = "another key";
  EXPECT_TRUE(restore(rig, file).is(1, {"does not open"}));
  rig.world.environment["SLIPWAY_STATE_KEY"] = key;
  ASSERT_TRUE(restore(rig, file).is(0));
  expect_one_restored_etcd(rig);
  EXPECT_EQ(rig.vm("a-w-1").starts, 1);

  ASSERT_TRUE(rig.world.run({"destroy", "--all", "--yes", "--allow-data-loss", "a"}).is(0));
  EXPECT_EQ(rig.world.proxmox().snapshot(), empty_site);
}

TEST(Restore, ALiveEtcdIsRolledBackOnlyByNameAndDataDisksStay) {
  Rig rig({.control_plane = "count: 3, disks: {data: {size: 10Gi}}"});
  const std::string file = back_up(rig);
  rig.shape.workers = "w: {count: 1}, x: {count: 1}";
  ASSERT_TRUE(rig.converges());
  const auto volumes = rig.world.proxmox().snapshot()["volumes"];
  rig.world.site().clear_calls();
  EXPECT_TRUE(restore(rig, file).is(2, {"has quorum", "--state-only", "--allow-data-loss a"}));
  EXPECT_THAT(rig.writes(), IsEmpty());

  ASSERT_TRUE(restore(rig, file, losing_data).is(0));
  expect_one_restored_etcd(rig);
  EXPECT_EQ(rig.world.proxmox().snapshot()["volumes"], volumes);
}

TEST(Restore, NothingIsWipedUnlessEveryControlPlaneCanBe) {
  Rig rig({});
  const std::string file = back_up(rig);
  const std::string far = rig.vm("a-cp-3").host == "pve1" ? "a-cp-2" : "a-cp-3";
  rig.world.fault({"host-down", rig.vm(far).host});
  EXPECT_TRUE(restore(rig, file, losing_data).is(1, {far, "does not answer"}));
  rig.world.fault({"clear"});
  rig.world.fault({"hang", far});
  EXPECT_TRUE(restore(rig, file, losing_data).is(1, {"every control plane to answer", far}));
  EXPECT_THAT(rig.writes(), IsEmpty());
  EXPECT_TRUE(has_note(rig, "after"));

  rig.world.fault({"destroy", far});
  rig.world.fault({"clear"});
  rig.world.fault({"stop", "a-cp-1"});
  ASSERT_TRUE(restore(rig, file, losing_data).is(0));
  expect_one_restored_etcd(rig);
}

TEST(Restore, OneThatWasCutShortLetsNothingElseGoOn) {
  Rig rig({});
  const std::string file = back_up(rig);
  rig.world.on_tick = [&] { rig.world.is_stopping = rig.talos("a-cp-1").boots > 1; };
  ASSERT_TRUE(restore(rig, file, losing_data).is(1, {"Stopped"}));
  rig.world.on_tick = {};
  EXPECT_TRUE(rig.refuses({"restore of cluster a was cut short"}));
  EXPECT_TRUE(rig.world.run({"backup", "a", "-o", file}).is(1, {"no etcd to back up"}));
  ASSERT_TRUE(restore(rig, file, losing_data).is(0));
  expect_one_restored_etcd(rig);
}

TEST(Restore, OldStateCatchesUpWithVmsAndDisksMadeSince) {
  Rig rig({.workers = "w: {count: 1, disks: {old: {size: 10Gi}}}"});
  const std::string file = back_up(rig);
  rig.shape.workers = "w: {count: 1}";
  ASSERT_TRUE(rig.converges(losing_data));
  // The new disk takes the old one's slot and its volume's name.
  rig.shape.workers = "w: {count: 2, disks: {young: {size: 10Gi}}}";
  ASSERT_TRUE(rig.converges());
  ASSERT_TRUE(rig.world.run({"replace", "a-cp-2", "--yes"}).is(0));
  rig.world.environment["SLIPWAY_STATE_KEY"] = lose_laptop(rig);
  rig.world.site().clear_calls();

  ASSERT_TRUE(
      restore(rig, file, {"--state-only"}).is(0, {"a-cp-2", "a-w-2", "newer than the backup"}));
  EXPECT_THAT(rig.writes(), IsEmpty());
  EXPECT_THAT(rig.plan(), IsEmpty());
  EXPECT_TRUE(has_note(rig, "after"));
}

TEST(Restore, AndRollsAndReplacementsWorkWithEachWayToBootANode) {
  for (const auto& [network, talos] :
       {std::pair(", addressing: dhcp", "boot: image"), {"", "boot: iso, delivery: iso"}}) {
    SCOPED_TRACE(talos);
    Rig rig({.control_plane = "count: 1",
             .workers = "w: {count: 1}",
             .cluster = std::string("talos: {") + talos + "}"},
            false);
    rig.world.edit("10.1.0.0/24", std::string("10.1.0.0/24") + network);
    ASSERT_TRUE(rig.world.converges());
    const std::string file = back_up(rig);
    rig.world.edit("count: 1", "count: 1, cores: 3");
    ASSERT_TRUE(rig.world.converges());
    ASSERT_TRUE(rig.world.run({"replace", "a-cp-1", "--yes"}).is(0));
    rig.world.fault({"destroy", "a-cp-1"});
    ASSERT_TRUE(restore(rig, file).is(0));
    EXPECT_TRUE(has_note(rig, "before") && !has_note(rig, "after"));
    EXPECT_TRUE(rig.world.plans_nothing());
  }
}

TEST(Restore, TakesOnlyAnIntactBackupOfThisVeryCluster) {
  Rig rig({.control_plane = "count: 1", .workers = ""});
  const std::string file = back_up(rig);
  const std::string fleet = rig.world.path("fleet.yaml");
  const std::string cut = rig.world.path("cut.backup");
  write_file(cut, read_file(file).substr(0, 2000));
  EXPECT_TRUE(rig.world.run({"restore", "a"}).is(3, {"--from is required"}));
  EXPECT_TRUE(restore(rig, "latest").is(3, {"there is no file latest"}));
  EXPECT_TRUE(restore(rig, fleet).is(3, {"is not a backup"}));
  EXPECT_TRUE(restore(rig, cut).is(1, {"is damaged"}));
  EXPECT_TRUE(rig.world.run({"backup", "a", "-o", fleet}).is(3, {"is not a backup"}));
  EXPECT_THAT(rig.writes(), IsEmpty());

  ASSERT_TRUE(rig.world.run({"destroy", "--all", "--yes", "--allow-data-loss", "a"}).is(0));
  ASSERT_TRUE(rig.converges());
  EXPECT_TRUE(restore(rig, file, losing_data).is(1, {"another cluster named a"}));
}

TEST(Backup, GoesToS3AndTheLatestComesBack) {
  Rig rig({.fleet = "s3: {nas: {endpoint: 'https://s3.example.net'}}\n"
                    "backups: {s3: nas, bucket: backups, prefix: etcd}"});
  const lab::S3Plan& plan = rig.world.scenario().s3.front();
  const lab::Minio minio({{.tls = false}, plan.access_key, plan.secret_key, plan.region});
  rig.world.surroundings().add("s3", plan.url, [&](HttpRequest request) {
    request.url = request.url.substr(plan.url.size());
    if (find_header(request.headers, "Host").empty())
      request.headers.emplace_back("Host", "s3.example.net");
    return minio.send(request);
  });
  EXPECT_TRUE(restore(rig, "latest").is(3, {"has no backups"}));
  const std::string first = rig.world.run({"backup", "a", "--json"}).json()["location"].text();
  EXPECT_THAT(first, HasSubstr("backups/etcd/a/a-"));
  rig.world.pass(2s);
  write_note(rig, "before");
  ASSERT_TRUE(rig.world.run({"backup", "a"}).is(0));
  write_note(rig, "after");

  ASSERT_TRUE(restore(rig, "latest", losing_data).is(0));
  expect_one_restored_etcd(rig);
  EXPECT_TRUE(restore(rig, "latest", losing_data).is(0, {".before-restore.backup"}));
  EXPECT_FALSE(has_note(rig, "after")) << "the latest is never what a restore has replaced";
  ASSERT_TRUE(restore(rig, first, losing_data).is(0));
  EXPECT_FALSE(has_note(rig, "before"));
}

}  // namespace
}  // namespace slipway::test
