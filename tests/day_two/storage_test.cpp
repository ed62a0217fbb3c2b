#include "base/text.hpp"
#include "base/yaml.hpp"
#include "tests/day_two/longhorn.hpp"
#include "tests/harness/platform/platform.hpp"

namespace slipway::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

std::string pool(int count, const std::string& disk = "a", const std::string& more = {}) {
  return "w: {count: " + std::to_string(count) + more + ", disks: {" + disk +
         ": {size: 10Gi, use: longhorn}}}";
}

TEST(Longhorn, ANewDiskIsAddedBeforeTheOldOneIsEmptiedAndDeleted) {
  Rig rig({.control_plane = "count: 1", .workers = pool(2)});
  Longhorn longhorn(rig);
  longhorn.add_volume("db", 2);
  rig.shape.workers = pool(2, "b");
  EXPECT_THAT(rig.plan(), Contains("update longhorn a-w-1 none"));
  ASSERT_TRUE(rig.converges(losing_data));
  EXPECT_THAT(longhorn.disks(), ElementsAre("a-w-1/b", "a-w-2/b"));
  EXPECT_THAT(longhorn.places_of("db"), ElementsAre("a-w-1/b", "a-w-2/b"));
  EXPECT_EQ(longhorn.fewest_copies, 2);
}

TEST(Longhorn, ANodeGoesOnlyOnceItsReplicasHaveAndACancelledRemovalGivesItsDiskBack) {
  Rig rig({.control_plane = "count: 1", .workers = pool(3)});
  Longhorn longhorn(rig);
  longhorn.add_volume("db", 2);
  rig.shape.workers = pool(3, "a", ", nodes: {1: {absent: true}}");
  ASSERT_TRUE(rig.converges(losing_data));
  EXPECT_THAT(longhorn.disks(), ElementsAre("a-w-2/a", "a-w-3/a"));
  const Shape two = rig.shape;

  rig.shape.workers = pool(2, "a", ", nodes: {1: {absent: true}}");
  rig.world.on_tick = [&, tick = rig.world.on_tick, calls = 0]() mutable {
    // Two hours of waiting need not be simulated in full.
    ++calls;
    if (calls < 100 || calls % 50 == 0) tick();
  };
  EXPECT_TRUE(rig.apply(losing_data)
                  .is(1, {"Longhorn to move its replicas", "db-r-", "nothing was deleted"}));
  EXPECT_THAT(longhorn.closed_disks(), ElementsAre("a"));
  rig.shape = two;
  ASSERT_TRUE(rig.converges());
  EXPECT_THAT(longhorn.closed_disks(), IsEmpty());
  EXPECT_EQ(longhorn.fewest_copies, 2);
}

TEST(Longhorn, ReplacingEveryNodeWaitsForEachRebuildAndMovesAnOnlyCopyFirst) {
  Rig rig({.control_plane = "count: 1", .workers = pool(2)});
  Longhorn longhorn(rig);
  longhorn.add_volume("db", 2);
  longhorn.add_volume("cache", 1);
  rig.shape.workers = pool(2, "a", ", firmware: uefi");
  ASSERT_TRUE(rig.converges(losing_data));
  rig.world.pass(1min);
  EXPECT_EQ(longhorn.fewest_copies, 1);
  EXPECT_THAT(longhorn.places_of("db"), ElementsAre("a-w-1/a", "a-w-2/a"));
  EXPECT_THAT(longhorn.closed_disks(), IsEmpty());
}

TEST(Longhorn, ADegradedVolumeHoldsARollBackUnlessTheDrainItselfIsTheCause) {
  Rig rig({.control_plane = "count: 1", .workers = pool(2)});
  Longhorn longhorn(rig);
  longhorn.add_volume("db", 2);
  rig.shape.workers = pool(2, "a", ", cores: 3");
  ASSERT_TRUE(rig.converges());

  longhorn.add_volume("greedy", 3);
  rig.world.on_tick = {};
  rig.shape.workers = pool(2);
  EXPECT_TRUE(rig.apply().is(1, {"Longhorn volume greedy is degraded"}));
  EXPECT_EQ(rig.vm("a-w-1").starts, 2);
}

TEST(Longhorn, TheOnlyControlPlaneLendsItsReplicasToItsStandIn) {
  Rig rig({.control_plane = "count: 1, disks: {a: {size: 10Gi, use: longhorn}}", .workers = ""});
  Longhorn longhorn(rig);
  longhorn.add_volume("db", 1);
  // The VIP moves twice.
  rig.world.on_tick = [tick = rig.world.on_tick] {
    try {
      tick();
    } catch (const TransportError&) {
      // Longhorn looks again at the next tick.
    }
  };
  ASSERT_TRUE(rig.world.run({"replace", "a-cp-1", "--yes", "--allow-data-loss", "a"}).is(0));
  EXPECT_THAT(longhorn.places_of("db"), ElementsAre("a-cp-1/a"));
  EXPECT_EQ(longhorn.fewest_copies, 1);
}

TEST(Longhorn, KnowsANewK3sNodesDisksBeforeAnOldNodeGoes) {
  Rig rig({"count: 1", pool(1), "distribution: k3s, template: 9000, components: {longhorn: {}}"},
          false);
  const Platform platform(rig.world);
  ASSERT_TRUE(rig.converges());
  Value disks;
  rig.world.on_tick = [&] {
    if (!disks.is_null() || rig.cordoned_nodes().empty()) return;
    disks = rig.kube().get({"v1", "Node", "", "a-x-1"}).value()["metadata"]["annotations"];
  };
  rig.shape.workers = "x" + pool(1).substr(1);
  ASSERT_TRUE(rig.converges(losing_data));
  EXPECT_THAT(disks["node.longhorn.io/default-disks-config"].text(),
              testing::HasSubstr("/var/mnt/a"));
}

TEST(Ceph, TheNextNodeWaitsForAFreshReportOfFullRedundancy) {
  Rig rig({.control_plane = "count: 1"});
  const auto documents = parse_yaml_documents(R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cephclusters.ceph.rook.io}
spec:
  group: ceph.rook.io
  scope: Namespaced
  names: {plural: cephclusters, kind: CephCluster}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: ceph.rook.io/v1
kind: CephCluster
metadata: {name: ceph, namespace: default}
)");
  rig.kube().create(documents[0]);
  rig.world.pass(2s);
  const auto report = [&](const std::string& health) {
    rig.kube().apply(Value(documents[1]).set("status", parse_yaml("ceph: " + health)), "rook");
  };
  report("{health: HEALTH_OK, lastChecked: first}");
  rig.shape.workers = "w: {count: 2, cores: 3}";
  EXPECT_TRUE(rig.apply().is(1, {"a-w-2", "Rook has not looked at Ceph since"}));
  report(
      "{health: HEALTH_WARN, lastChecked: second, details: {PG_DEGRADED: {message: 9 degraded}}}");
  EXPECT_TRUE(rig.apply().is(1, {"Ceph reports 9 degraded"}));
  EXPECT_EQ(rig.vm("a-w-2").starts, 1);
  report("{health: HEALTH_WARN, lastChecked: third, details: {RECENT_CRASH: {message: old}}}");
  EXPECT_TRUE(rig.converges());
}

}  // namespace
}  // namespace slipway::test
