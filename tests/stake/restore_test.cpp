// A restore is rid of etcd's data, and of nothing else that the control planes hold.

#include "base/text.hpp"
#include "lab/kube/objects.hpp"
#include "tests/stake/support.hpp"

namespace slipway::test {
namespace {

using testing::ElementsAre;

const lab::kube::Ref note = {"v1", "ConfigMap", "default", "after"};

void back_up(World& world) {
  ASSERT_TRUE(world.run({"backup", "a", "-o", world.path("a.backup")}).is(0));
  world.kube("a").create(lab::kube::new_object("v1", note.kind, note.ns, note.name));
}

Outcome restore(World& world) {
  return world.run(
      {"restore", "a", "--from", world.path("a.backup"), "--yes", "--allow-data-loss", "a"});
}

void expect_restored(World& world) {
  EXPECT_FALSE(world.kube("a").get(note));
  EXPECT_TRUE(world.plans_nothing());
}

TEST(Restore, CephKeepsItsMonitorsThoughNeitherTheClusterNorTheirNodesAnswerThePlan) {
  World world(
      fleet_with("controlPlane: {count: 3, schedulable: true, disks: {osd: {size: 10Gi, use: "
                 "ceph}}}, components: {rook-ceph: {}}"));
  Platform platform(world);
  ASSERT_TRUE(apply_with(world).is(0));
  back_up(world);
  const Words nodes = {"a-cp-1", "a-cp-2", "a-cp-3"};
  const auto stores = [&] {
    Words found;
    found.reserve(nodes.size());
    for (const std::string& node : nodes)
      found.push_back(join(platform.lab().machine(node).folders, " "));
    return found;
  };
  ASSERT_THAT(stores(),
              ElementsAre("/var/lib/rook/mon-a", "/var/lib/rook/mon-b", "/var/lib/rook/mon-c"));
  const Words before = stores();
  EXPECT_TRUE(world.run({"restore", "a", "--from", world.path("a.backup")})
                  .is(2, {"keeps /var, for /var/lib/rook/mon-b on a-cp-2"}));

  for (const std::string& node : nodes) world.fault({"stop", node});
  ASSERT_TRUE(restore(world).is(0, {"the cluster cannot be asked"}));
  EXPECT_EQ(stores(), before);
  expect_restored(world);
  EXPECT_TRUE(world.converges());
}

TEST(Restore, OneThatIsCutShortAtAnyWriteStillKeepsVarAndLeavesNoTrace) {
  World world(fleet_with("controlPlane: {count: 1}"));
  Platform platform(world);
  ASSERT_TRUE(apply_with(world).is(0));
  // Only the cluster knows that this is data, and it cannot say so again.
  plant(world, volume("db", local_on("a-cp-1")));
  platform.lab().set_folder("a-cp-1", "/var/lib/db", true);
  for (int last_write = 1; last_write <= 4; ++last_write) {
    back_up(world);
    int writes = 0;
    world.on_rpc = [&](const RpcRequest& request) {
      const bool is_write =
          request.method.ends_with("/ApplyConfiguration") || request.method.ends_with("/Reboot");
      if (is_write && writes == last_write) return RpcResponse{RpcCode::permission_denied, "cut"};
      writes += is_write ? 1 : 0;
      world.is_stopping = writes == last_write;
      return world.site().call(request);
    };
    ASSERT_TRUE(restore(world).is(1)) << last_write;
    world.on_rpc = {};
    world.pass(1min);
    ASSERT_TRUE(restore(world).is(0, {"keeps /var"})) << last_write;
    EXPECT_THAT(platform.lab().machine("a-cp-1").folders, ElementsAre("/var/lib/db"));
    expect_restored(world);
  }
}

}  // namespace
}  // namespace slipway::test
