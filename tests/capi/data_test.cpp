// Machines that hold a volume.

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "tests/capi/site.hpp"

namespace slipway::capi {
namespace {

TEST(Data, AChangeThatMayDeleteAMachineNamesItsVolumesWhicheverClusterIsChosen) {
  std::string fleet = test::example_fleet("cluster-api");
  const std::size_t edge = fleet.find("  edge:\n");
  Site site(fleet.erase(edge, fleet.find("  lab1:\n") - edge));
  test::World& world = site.world;
  ASSERT_TRUE(world.converges({"--push", "--no-wait"}));
  site.start_lab1();
  ASSERT_TRUE(world.converges());

  lab::kube::Api mgmt = world.kube("mgmt");
  const Value group = site.objects("mgmt", "lab1", "MachineDeployment").at(0);
  const Value machine = mgmt.create(parse_yaml(
      "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, metadata: {name: m, namespace: "
      "capi-lab1, labels: {cluster.x-k8s.io/cluster-name: lab1, "
      "cluster.x-k8s.io/deployment-name: " +
      group["metadata"]["name"].text() + "}}}"));
  mgmt.patch_status(lab::kube::Ref::of(machine), parse_yaml("nodeRef: {name: worker}"));
  world.edit("hosts: [pv1-1], cores: 4", "hosts: [pv1-1], cores: 8");
  EXPECT_FALSE(contains(world.run({"plan"}).out, "LOSES DATA"));

  world.kube("lab1").create(parse_yaml(R"(
    apiVersion: v1
    kind: PersistentVolume
    metadata: {name: db}
    spec:
      local: {path: /db}
      claimRef: {namespace: default, name: db}
      nodeAffinity:
        required:
          nodeSelectorTerms:
            - matchFields: [{key: metadata.name, operator: In, values: [worker]}])"));
  const test::Words said = {"default/db, in /db on worker", "--allow-data-loss lab1"};
  EXPECT_TRUE(world.run({"apply", "--yes", "--push"}).is(2, said));
  EXPECT_TRUE(world.run({"apply", "--yes", "--push", "-c", "mgmt"}).is(2, said));
}

}  // namespace
}  // namespace slipway::capi
