// The real provider, started from what slipway delivered, with the real API server and scheduler.

#include "tests/lab_run/lab.hpp"

#include "base/digest.hpp"
#include "base/json.hpp"

namespace slipway::lab {
namespace {

using testing::HasSubstr;

class ScalingLab : public Lab {
 protected:
  std::string take_steps(const std::string& steps, const std::string& cluster_autoscaler = {},
                         const std::string& cluster_lines = {}) {
    put("steps.sh", read_file(test::source_path("tests/autoscaler_lab/steps.sh")));
    put("fleet.yaml",
        read_file(test::source_path("tests/autoscaler_lab/fleet.yaml")) + cluster_lines);
    Command command = lab();
    command.environment["SLIPWAY_LAB_CLUSTER_AUTOSCALER"] = cluster_autoscaler;
    command.timeout = 20min;
    return inside("source steps.sh; start; " + steps, command);
  }
};

TEST_F(ScalingLab, PendingPodsGetNodesThoughTheProviderIsKilledAndOnlyItsClientIsHeard) {
  REQUIRE_NAMESPACES();
  const std::string said =
      take_steps("call_with_each_certificate; grow_to_four_through_a_kill; shrink_to_zero");
  for (const char* part : {"its own: grpc-status: 0", "none: refused", "another CA's: refused",
                           "slipway_autoscaler_active 1", "grown: 4 nodes, 5 VMs, 4 in status",
                           "shrunk: 5 VMs were ever made"}) {
    EXPECT_THAT(said, HasSubstr(part));
  }
}

TEST_F(ScalingLab, PendingPodsGetK3sNodesAndDestroyLeavesOnlyTheTemplate) {
  REQUIRE_NAMESPACES();
  const std::string said =
      take_steps("grow_to_two_and_destroy", {}, "    distribution: k3s\n    template: 9000\n");
  EXPECT_THAT(said, HasSubstr("grown: 2 nodes"));
  EXPECT_THAT(said, HasSubstr("destroyed: 1 VM, 0 ISOs"));
}

TEST_F(ScalingLab, TheRealClusterAutoscalerGrowsShrinksAndBalances) {
  REQUIRE_NAMESPACES();
  const std::string program = current_environment()["SLIPWAY_TEST_CLUSTER_AUTOSCALER"];
  ASSERT_NE(program, "") << "SLIPWAY_TEST_CLUSTER_AUTOSCALER names no cluster-autoscaler";
  const std::string said =
      take_steps("grow_to_four_through_a_kill; shrink_to_zero; split_eight", program);
  for (const char* part :
       {"grown: 4 nodes, 5 VMs", "shrunk: 5 VMs were ever made", "split: 4 and 4, 9 VMs"})
    EXPECT_THAT(said, HasSubstr(part));
}

TEST(Image, UnpackedItRunsSlipwayInAChroot) {
  REQUIRE_NAMESPACES();
  const TempDir folder;
  const auto succeed = [&](const std::vector<std::string>& arguments) {
    const CommandResult result = run({.arguments = arguments, .directory = folder.path()});
    EXPECT_EQ(result.status, 0) << result.err;
    return result.out;
  };
  const auto blob = [&](const Value& descriptor) {
    const std::string digest = descriptor["digest"].text().substr(std::size("sha256:") - 1);
    std::string path = folder / ("blobs/sha256/" + digest);
    const std::string content = read_file(path);
    EXPECT_EQ(sha256_hex(content), digest);
    EXPECT_EQ(descriptor["size"], content.size());
    return path;
  };
  const std::string program = test::built_program("slipway");
  succeed({"python3", test::source_path("scripts/oci_image.py"), program, "1.2.3", "image.tar"});
  succeed({"tar", "-xf", "image.tar"});
  const Value manifest =
      parse_json(read_file(blob(parse_json(read_file(folder / "index.json"))["manifests"][0])));
  const Value config = parse_json(read_file(blob(manifest["config"])));
  const std::string layer = blob(manifest["layers"][0]);
  EXPECT_EQ(config["rootfs"]["diff_ids"][0],
            "sha256:" + sha256_hex(succeed({"gzip", "-dc", layer})));
  make_directories(folder / "root");
  succeed({"tar", "-xzf", layer, "-C", "root"});
  EXPECT_EQ(succeed({"unshare", "--map-root-user", "--root", "root",
                     config["config"]["Entrypoint"][0].text(), "version"}),
            succeed({program, "version"}));
  EXPECT_TRUE(path_exists(folder / "root/etc/ssl/certs/ca-certificates.crt"));
}

}  // namespace
}  // namespace slipway::lab
