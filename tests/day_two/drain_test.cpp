// Draining a node, and edits that would leave its pods no other.

#include <fmt/core.h>

#include "base/yaml.hpp"
#include "lab/kube/objects.hpp"
#include "tests/day_two/rig.hpp"

namespace slipway::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

void create_all(Rig& rig, const std::string& yaml) {
  for (const Value& object : parse_yaml_documents(yaml)) rig.kube().create(object);
  rig.world.pass(10s);
}

/// A claim of that name, whose volume is attached to a-w-2.
std::string attached_claim(const std::string& name) {
  return fmt::format(R"(
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{name: {0}, namespace: default}}
spec: {{volumeName: {0}, storageClassName: ""}}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {{name: {0}}}
spec: {{attacher: csi.example.net, nodeName: a-w-2, source: {{persistentVolumeName: {0}}}}}
)",
                     name);
}

class EveryDrain : public testing::TestWithParam<const char*> {
 protected:
  Rig rig{{.control_plane = "count: 1", .cluster = GetParam()}};
};

TEST_P(EveryDrain, EndsThoughAPodComesStraightBack) {
  create_all(rig, R"(
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator, namespace: default}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      nodeSelector: {kubernetes.io/hostname: a-w-2}
      tolerations: [{operator: Exists}]
      containers: [{name: operator, image: operator}]
)");
  const auto pod = [&] {
    return lab::kube::name_of(rig.kube().list({"v1", "Pod", "default"}).at(0));
  };
  const std::string first = pod();
  ASSERT_TRUE(rig.world.run({"reboot", "a-w-2", "--yes"}).is(0));
  EXPECT_NE(pod(), first);
  EXPECT_EQ(rig.vm("a-w-2").starts, 2);
}

TEST_P(EveryDrain, WaitsForVolumesToDetachButNotForEver) {
  create_all(rig, attached_claim("db"));
  const auto time_to_restart = [&] {
    const Duration start = rig.world.clock().elapsed();
    EXPECT_TRUE(rig.world.run({"reboot", "a-w-2", "--yes"}).is(0));
    return rig.world.clock().elapsed() - start;
  };
  EXPECT_GE(time_to_restart(), 5min);

  create_all(rig, R"(
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: default}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      nodeSelector: {kubernetes.io/hostname: a-w-2}
      containers: [{name: agent, image: agent}]
      volumes: [{name: db, persistentVolumeClaim: {claimName: db}}]
)");
  EXPECT_LT(time_to_restart(), 5min) << "a pod that stays keeps its volume";

  create_all(rig, attached_claim("logs"));
  bool had_its_vm = false;
  rig.world.on_tick = [&, due = rig.world.clock().elapsed() + 2min] {
    if (rig.world.clock().elapsed() < due ||
        !rig.kube().remove({"storage.k8s.io/v1", "VolumeAttachment", "", "logs"})) {
      return;
    }
    const auto vm = rig.world.proxmox().find_vm("a-w-2");
    had_its_vm = vm && vm->is_running;
  };
  rig.shape.workers = "w: {count: 1}";
  ASSERT_TRUE(rig.converges());
  EXPECT_TRUE(had_its_vm);
}

TEST_P(EveryDrain, ThatFailsCallsItsRestartOff) {
  rig.deploy(2, 2);
  rig.world.on_tick = {};
  EXPECT_TRUE(rig.world.run({"reboot", "a-w-1", "--yes"}).is(1, {"drain of a-w-1", "web-budget"}));
  EXPECT_THAT(rig.plan(), IsEmpty());
}

TEST_P(EveryDrain, OfARemovalThatIsCalledOffIsUndone) {
  rig.deploy(2, 2);
  rig.world.on_tick = [&] { rig.world.is_stopping = !rig.cordoned_nodes().empty(); };
  rig.shape.workers = "w: {count: 1}";
  ASSERT_TRUE(rig.apply().is(1, {"Stopped"}));
  rig.world.on_tick = {};
  rig.shape.workers = "w: {count: 2}";
  ASSERT_TRUE(rig.converges());
  EXPECT_THAT(rig.cordoned_nodes(), IsEmpty());
}

TEST_P(EveryDrain, IsRefusedIfItsPodsWouldHaveNoNode) {
  rig.deploy(2, 0);
  rig.world.on_tick = {};
  for (const char* workers : {"", "w: {count: 0}", "w: {count: 2, taints: [gpu=yes:NoSchedule]}",
                              "gpu: {count: 1, taints: [gpu=yes:NoSchedule]}"}) {
    rig.shape.workers = workers;
    EXPECT_TRUE(rig.refuses({"no node left for pod default/web-", "controlPlane.schedulable"}))
        << workers;
  }
  rig.shape.workers = "";
  rig.shape.control_plane = "count: 1, schedulable: true";
  ASSERT_TRUE(rig.converges());
  EXPECT_THAT(rig.node_names(), ElementsAre("a-cp-1"));

  rig.shape.control_plane = "count: 1, schedulable: false";
  EXPECT_TRUE(rig.refuses({"no node left for pod default/web-"}));
  rig.kube().remove({"apps/v1", "Deployment", "default", "web"});
  rig.world.pass(10s);
  EXPECT_TRUE(rig.apply().is(0, {"will have no node for a pod without tolerations"}));
  EXPECT_TRUE(rig.world.plans_nothing());
}

INSTANTIATE_TEST_SUITE_P(On, EveryDrain, testing::Values("", "distribution: k3s, template: 9000"),
                         [](const auto& test) { return test.index == 0 ? "Talos" : "K3s"; });

}  // namespace
}  // namespace slipway::test
