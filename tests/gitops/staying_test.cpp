#include "platform/staying.hpp"

#include <random>
#include <utility>

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "fleet/load/lock_format.hpp"
#include "fleet/load/to_value.hpp"
#include "gitops/declared.hpp"
#include "tests/gitops/fleets.hpp"

namespace slipway::gitops {
namespace {

/// All that the cluster's nodes and tokens are made from.
Value needs_of(const fleet::Fleet& fleet) {
  const fleet::Cluster& cluster = *fleet.find_cluster("lab");
  Value needs = to_value(fleet)["clusters"]["lab"];
  needs.erase("components");
  for (const fleet::Node& node : cluster.nodes) {
    needs.at("extensions").push(Value::strings(node.talos.extensions));
    needs.at("annotations").push(node.talos.annotations);
  }
  const Platform platform = platform_of(fleet);
  for (const ProxmoxRole& role : platform.proxmox_roles) {
    needs.at("roles").set(role.name, Value::strings(role.privileges));
  }
  return needs;
}

TEST(Staying, NoComponentThatStaysChangesANodeOrATokenByLeavingTheFile) {
  const std::string disks = "workers: {general: {disks: {a: {size: 20Gi, use: longhorn}}}}";
  for (unsigned seed = 0; seed < 24; ++seed) {
    std::mt19937 random(seed);
    const auto toss = [&] { return random() % 2 == 0; };
    const std::string cluster =
        "{" + disks + (toss() ? ", distribution: k3s, template: 9000}" : "}");
    std::vector<std::string> all = {"metallb: {}", "metrics-server: {}"};
    std::vector<std::string> rest = all;
    std::string role = "default: true, ";
    int storages_left = 0;
    for (const std::string name : {"cilium", "proxmox-ccm", "proxmox-csi", "longhorn", "nfs"}) {
      if (toss()) continue;
      const bool is_storage = !is_one_of(name, {"cilium", "proxmox-ccm"});
      std::string keys = is_storage ? std::exchange(role, "") : "";
      if (name == "nfs") keys += "server: nas.example.net, path: /a, runOn: general";
      all.push_back(name + ": {" + keys + "}");
      // Two that are left without their default would be a mistake in the file.
      if (toss() && (!is_storage || storages_left++ == 0)) rest.push_back(all.back());
    }
    SCOPED_TRACE(join(all, ", ") + " -> " + join(rest, ", ") + " in " + cluster);
    const fleet::Fleet first = sample("{" + join(all, ", ") + "}", cluster);
    const std::string text = fleet_text("{" + join(rest, ", ") + "}", cluster);
    fleet::LoadOptions options{.lock = updated_lock(first)};
    options.kept["lab"] = platform::kept_components(first.clusters.at(0));
    const fleet::Fleet second = load_sample(text, options);
    EXPECT_EQ(second.clusters.at(0).staying.size(), all.size() - rest.size());
    EXPECT_EQ(needs_of(second), needs_of(first));
    EXPECT_EQ(render(second), render(load_sample(text)));
    EXPECT_EQ(updated_lock(second), updated_lock(first));

    options.kept["lab"] = platform::kept_components(second.clusters.at(0));
    EXPECT_EQ(needs_of(load_sample(text, options)), needs_of(first));
  }
}

TEST(Staying, TheLockAloneKeepsTheMachinesOfClusterApiAsTheyAre) {
  const auto with = [](const std::string& components) {
    return fleet_text("{cert-manager: {}}", "{}",
                      "{clusters: {far: {distribution: kubeadm, managedBy: lab, template: 9000, "
                      "network: {subnet: 10.0.2.0/24}, controlPlane: {count: 1, hosts: [pve1]}, "
                      "components: {cilium: {}, " +
                          components + "}}}}");
  };
  const std::string machines = "generated/lab/machines-far/objects.yaml";
  const fleet::Fleet first =
      load_sample(with("proxmox-ccm: {}, nfs: {server: nas.example.net, path: /a}"));
  EXPECT_EQ(render(load_sample(with(""), {.lock = updated_lock(first)})).at(machines),
            render(first).at(machines));
  EXPECT_NE(render(load_sample(with(""))).at(machines), render(first).at(machines));
}

TEST(Storage, GoesOnlyForwardAndOneMinorAtATime) {
  const auto obstacle = [](const std::string& from, const std::string& to) {
    const Unit unit =
        unit_of(platform_of(sample("{proxmox-csi: {version: " + to + "}}")), "proxmox-csi");
    const auto error = obstacle_to_replacing("lab", unit, "csi-proxmox", from);
    return std::string(error ? error->what() : "");
  };
  for (const char* to : {"1.11.3", "v1.11.4", "1.12.9", "2.0.1"}) {
    EXPECT_EQ(obstacle("1.11.3_0123abcd", to), "") << to;
  }
  for (const char* to : {"1.11.2", "1.10.9", "1.11.3-rc1", "0.12.0"}) {
    EXPECT_THAT(obstacle("v1.11.3", to), testing::HasSubstr("cannot go back")) << to;
  }
  for (const char* to : {"1.13.0", "2.1.0", "3.0.0"}) {
    EXPECT_THAT(obstacle("1.11.3", to), testing::HasSubstr("cannot skip a minor")) << to;
  }
}

}  // namespace
}  // namespace slipway::gitops
