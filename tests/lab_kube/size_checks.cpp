#include <algorithm>

#include <gmock/gmock.h>

#include "lab/kube/objects.hpp"
#include "tests/lab_kube/conformance.hpp"

namespace slipway::lab::kube {

void check_many_nodes(Testbed& bed, Cluster& cluster) {
  constexpr int count = 32;
  Api api = bed.admin(bed.address(1));
  std::vector<Kubelet> kubelets;
  kubelets.reserve(count);
  for (int number = 0; number < count; ++number) {
    kubelets.push_back(bed.kubelet("many" + std::to_string(number), 20 + number));
  }
  cluster.run_kubelets(kubelets);
  ASSERT_TRUE(bed.eventually([&] {
    return std::ranges::all_of(
        kubelets, [&](const Kubelet& kubelet) { return cluster.node(kubelet.name).is_ready; });
  }));

  api.apply(workload("Deployment", "placed", "nodeSelector: {kubernetes.io/hostname: many7}"),
            "test");
  const auto is_running = [&] {
    return std::ranges::any_of(api.list({"v1", "Pod"}, {"app=placed"}), is_ready);
  };
  ASSERT_TRUE(bed.eventually(is_running));

  kubelets[7].is_draining = true;
  cluster.run_kubelets(kubelets);
  ASSERT_TRUE(bed.eventually([&] { return cluster.node("many7").is_drained; }));
  EXPECT_FALSE(is_running());
  EXPECT_FALSE(cluster.node("many8").is_cordoned);
}

}  // namespace slipway::lab::kube
