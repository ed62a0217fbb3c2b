#include "base/text.hpp"
#include "lab/kube/objects.hpp"
#include "tests/day_two/rig.hpp"

namespace slipway::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::IsEmpty;
using testing::SizeIs;

class Unasked : public testing::Test {
 protected:
  /// Their paths, oldest first.
  [[nodiscard]] Words backups() const {
    Words paths;
    for (const std::string& cluster : list_directory(folder)) {
      for (const std::string& name : list_directory(join_path(folder, cluster)))
        paths.push_back(join({folder, cluster, name}, "/"));
    }
    return paths;
  }
  Outcome apply(const std::string& kubernetes, const std::string& talos) {
    rig.shape.cluster = "kubernetes: " + kubernetes + ", talos: {version: " + talos + "}";
    return rig.apply();
  }
  Outcome restore(const std::string& from) {
    // A backup's name has the time to the second.
    rig.world.pass(1s);
    return rig.world.run({"restore", "a", "--from", from, "--yes", "--allow-data-loss", "a"});
  }

  Rig rig{{.control_plane = "count: 1",
           .workers = "",
           .cluster = "kubernetes: v1.33.5, talos: {version: v1.11.6}"}};
  const std::string folder = rig.world.environment["HOME"] + "/.config/slipway/backups/site";
};

TEST_F(Unasked, ABackupComesBeforeEachUpgradeThatCannotBeUndoneAndOnlyOnce) {
  ASSERT_TRUE(apply("v1.33.6", "v1.11.6").is(0));
  EXPECT_THAT(backups(), IsEmpty());

  // Each upgrade is cut short as it begins, and again a moment later.
  int cuts = 0;
  rig.world.on_rpc = [&](const RpcRequest& request) {
    const bool upgrades_talos = request.method.ends_with("/Upgrade");
    const bool moves_kubernetes = request.method.ends_with("/ApplyConfiguration") &&
                                  contains(request.messages.at(0), "kube-apiserver:v1.34");
    if (upgrades_talos || moves_kubernetes) {
      EXPECT_THAT(backups(), SizeIs(upgrades_talos ? 1 : 2));
      rig.world.is_stopping = true;
      ++cuts;
    }
    return rig.world.site().call(request);
  };
  while (apply("v1.34.3", "v1.12.6").status != 0 && cuts < 10) continue;
  EXPECT_GE(cuts, 2);
  EXPECT_TRUE(rig.world.plans_nothing());
  EXPECT_THAT(backups(),
              ElementsAre(EndsWith(".before-talos.backup"), EndsWith(".before-kubernetes.backup")));
}

TEST_F(Unasked, NothingIsUpgradedIfTheBackupCannotBeStored) {
  write_file(folder, "");
  EXPECT_TRUE(apply("v1.33.5", "v1.12.6").is(1, {"Talos v1.12.6 has not begun"}));
  EXPECT_EQ(rig.talos("a-cp-1").os.version, "v1.11.6");
  EXPECT_TRUE(apply("v1.34.3", "v1.11.6").is(1, {"Kubernetes v1.34.3 has not begun"}));
  EXPECT_TRUE(apply("v1.33.5", "v1.11.6").is(0, {"No changes"}));
}

TEST_F(Unasked, ARestoreCanBeTakenBackAndOldBackupsArePruned) {
  const std::string file = rig.world.path("a.backup");
  ASSERT_TRUE(rig.world.run({"backup", "a", "-o", file}).is(0));
  rig.kube().create(lab::kube::new_object("v1", "ConfigMap", "default", "later"));
  const auto has_later = [&] {
    return rig.kube().get({"v1", "ConfigMap", "default", "later"}).has_value();
  };
  rig.world.fault({"stop", "a-cp-1"});
  for (int round = 0; round < 3; ++round) ASSERT_TRUE(restore(file).is(0));
  ASSERT_FALSE(has_later());
  const Words first = backups();
  ASSERT_THAT(first, SizeIs(3));

  ASSERT_TRUE(restore(first[0]).is(0));
  EXPECT_TRUE(has_later());
  EXPECT_TRUE(path_exists(first[0])) << "a restore that is cut short needs its backup again";
  ASSERT_TRUE(restore(file).is(0));
  EXPECT_THAT(backups(), ElementsAre(first[2], testing::_, testing::_));
}

}  // namespace
}  // namespace slipway::test
