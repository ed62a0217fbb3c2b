// On-demand nodes that take over from fixed ones, and volumes on those that go.

#include <algorithm>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "tests/autoscaler/rig.hpp"

namespace slipway::test {
namespace {

TEST(FixedWorkers, GoOnlyOnceTheirOnDemandSuccessorsRun) {
  Rig rig(scaled_fleet("autoscale: {max: 1}, taints: [gpu=yes:NoSchedule]}\n      w: {count: 2"));
  std::size_t fewest = 2;
  rig.world.on_tick = [&, tick = rig.world.on_tick] {
    tick();
    const auto serving =
        std::ranges::count_if(rig.api().list({"v1", "Node"}), [](const Value& node) {
          return lab::kube::name_of(node).starts_with("home-w-") && lab::kube::is_ready(node) &&
                 !node["spec"]["unschedulable"].is_true();
        });
    fewest = std::min(fewest, static_cast<std::size_t>(serving));
  };
  rig.world.edit("w: {count: 2", "w: {autoscale: {max: 4}");
  rig.world.fault({"task-fails", "qmcreate", "always"});
  EXPECT_TRUE(rig.world.run({"apply", "--yes"}).is(1, {"the successor of home-w-1"}));
  rig.world.fault({"clear"});
  ASSERT_TRUE(rig.world.converges({"--no-wait"}));
  EXPECT_FALSE(rig.world.proxmox().find_vm("home-w-1"));
  EXPECT_EQ(rig.vms("w").size(), 2);
  EXPECT_EQ(fewest, 2);
}

TEST(ScaleDown, WaitsForVolumesToDetachButNotForEver) {
  Rig rig;
  for (const bool detaches : {true, false}) {
    ASSERT_TRUE(rig.grows_to(1));
    const Value attachment = rig.api().create(parse_yaml(replace_all(
        "{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: db}, spec: "
        "{attacher: csi.example.net, nodeName: NODE, source: {persistentVolumeName: db}}}",
        "NODE", rig.vm_names().at(0))));
    rig.delete_all();
    rig.world.pass(1min);
    EXPECT_TRUE(rig.vms().at(0).is_running);
    if (detaches) rig.api().remove(lab::kube::Ref::of(attachment));
    EXPECT_TRUE(rig.until([&] { return rig.vms().empty(); }, detaches ? 1min : 5min));
  }
}

}  // namespace
}  // namespace slipway::test
