#include "tests/harness/platform/platform.hpp"
#include "tests/k3s/support.hpp"

namespace slipway::test {
namespace {

TEST(K3sExample, RancherBehindTailscaleAppliesVerifiesAndLeavesNothing) {
  World world(example_fleet("k3s-rancher"));
  const Platform platform(world);
  // All that slipway asks of B2 is whether the bucket exists.
  world.site().add_service("s3", "https://s3.us-west-004.backblazeb2.com", [](const HttpRequest&) {
    return HttpResponse{200, "OK", {}, "<ListBucketResult></ListBucketResult>"};
  });
  const Value before = world.proxmox().snapshot();

  ASSERT_TRUE(world.converges({"--push"}));
  world.pass(5s);
  EXPECT_TRUE(world.run({"verify"}).is(0, {"rancher.example.ts.net", "grafana.example.ts.net"}));
  const std::vector<Value> classes = world.kube("k8s").list({"storage.k8s.io/v1", "StorageClass"});
  ASSERT_EQ(classes.size(), 1U) << "NFS replaces local-path";
  EXPECT_EQ(classes[0]["metadata"]["annotations"]["storageclass.kubernetes.io/is-default-class"],
            "true");
  const std::vector<Value> flux = world.kube("k8s").list({"v1", "Pod", "flux-system"});
  EXPECT_FALSE(flux.empty());
  for (const Value& pod : flux)
    EXPECT_THAT(pod["spec"]["nodeName"].text(), testing::StartsWith("k8s-cp-"));
  EXPECT_THAT(world.site().find_node("k8s-general-1")->os.extensions,
              testing::Contains("nfs-common"));

  ASSERT_TRUE(world.run({"destroy", "--all", "--yes", "--allow-data-loss", "k8s"}).is(0));
  EXPECT_EQ(world.proxmox().snapshot(), before);
}

}  // namespace
}  // namespace slipway::test
