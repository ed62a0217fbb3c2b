// On-demand nodes that hold a volume.

#include "base/yaml.hpp"
#include "tests/autoscaler/rig.hpp"

namespace slipway::test {
namespace {

void put_volume_on(Rig& rig, const std::string& node) {
  rig.api().create(parse_yaml(
      "{apiVersion: v1, kind: PersistentVolume, metadata: {name: db}, spec: {local: {path: /db}, "
      "claimRef: {namespace: default, name: db}, nodeAffinity: {required: {nodeSelectorTerms: "
      "[{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [" +
      node + "]}]}]}}}}"));
}

TEST(Data, AScaleDownSparesANodeForAsLongAsItHoldsAVolume) {
  Rig rig;
  ASSERT_TRUE(rig.grows_to(2));
  const std::string holder = rig.vm_names().at(0);
  put_volume_on(rig, holder);
  EXPECT_EQ(code_of([&] { rig.delete_all(); }), RpcCode::failed_precondition);

  rig.start_stand_in();
  ASSERT_TRUE(rig.until([&] { return rig.vms().size() == 1; }, 15min));
  rig.world.pass(1min);
  EXPECT_EQ(rig.vm_names(), Words{holder});
  EXPECT_TRUE(rig.nodes().at(0)["spec"]["taints"].empty()) << "it was never chosen";

  rig.api().remove({"v1", "PersistentVolume", "", "db"});
  EXPECT_TRUE(rig.until([&] { return rig.vms().empty(); }, 15min));
}

TEST(Data, ARollOrTheEndOfAutoscalingTakesOneOnlyByNameAndAK3sPoolCanBeKept) {
  const std::string fleet = scaled_k3s_fleet("autoscale: {max: 2}, memory: 4Gi");
  Rig rig(fleet);
  ASSERT_TRUE(rig.grows_to(1));
  const Words before = rig.vm_names();
  put_volume_on(rig, before.at(0));
  const Words said = {"default/db, in /db on " + before.at(0), "--allow-data-loss home"};
  rig.world.edit("autoscale: {max: 2}", "count: 0");
  EXPECT_TRUE(rig.world.run({"apply", "--yes"}).is(2, said));

  rig.world.rewrite(fleet);
  rig.world.edit("/24", "/24, ntp: [192.0.2.1]");
  EXPECT_TRUE(rig.world.run({"apply", "--yes"}).is(2, said));
  ASSERT_TRUE(rig.world.converges({"--keep-nodes"}));
  EXPECT_EQ(rig.vm_names(), before);

  rig.world.edit("max: 2}, memory: 4Gi", "max: 2}, memory: 6Gi");
  EXPECT_TRUE(rig.world.run({"apply", "--yes", "--keep-nodes"}).is(2, said));
  ASSERT_TRUE(rig.world.converges({"--allow-data-loss", "home"}));
  EXPECT_NE(rig.vm_names(), before);
}

}  // namespace
}  // namespace slipway::test
