#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/capi/site.hpp"
#include "tests/harness/tokens.hpp"

namespace slipway::capi {
namespace {

/// The example's kubeadm cluster, whose controller has a token that the operator made.
std::string with_cluster_token() {
  std::string text = test::example_fleet("cluster-api");
  const std::size_t edge = text.find("  edge:\n");
  text.erase(edge, text.find("  lab1:\n") - edge);
  return replace_all(text, "proxmox:\n", "proxmox:\n  clusterToken: {env: THEIRS}\n  pool: k8s\n");
}

std::map<std::string, std::string> pools_by_template(Site& site) {
  std::map<std::string, std::string> pools;
  for (const Value& object : site.objects("mgmt", "lab1", "ProxmoxMachineTemplate"))
    pools[object["metadata"]["name"].text()] = object["spec"]["template"]["spec"]["pool"].text();
  return pools;
}

TEST(MintedToken, TakesOverRunningMachinesWithoutANewTemplateAndReachesNothingElse) {
  Site site(with_cluster_token());
  test::World& world = site.world;
  const std::string user = world.proxmox().setup().acls.at(0).subject;
  const Value theirs = world.proxmox().administer("POST", "/access/users/" + user + "/token/capi",
                                                  {{"privsep", "0"}});
  world.environment["THEIRS"] = user + "!capi=" + theirs["value"].text();
  ASSERT_TRUE(world.converges({"--push", "--no-wait"}));
  const Value group = site.objects("mgmt", "lab1", "MachineDeployment").at(1);
  const int earlier = site.make_vm("mgmt", "lab1", group);
  std::map<std::string, std::string> pools = pools_by_template(site);

  world.edit("  clusterToken: {env: THEIRS}\n", "");
  EXPECT_TRUE(world.run({"plan"}).is(0, {"new machines go into the pool k8s/slipway.capi.lab1"}));
  ASSERT_TRUE(world.converges({"--push", "--no-wait"}));
  for (auto& [name, pool] : pools) pool = "k8s/slipway.capi.lab1";
  EXPECT_EQ(pools_by_template(site), pools);
  EXPECT_EQ(site.objects("mgmt", "lab1", "MachineDeployment").at(1)["spec"], group["spec"]);

  const int later = site.make_vm("mgmt", "lab1", group);
  proxmox::Api api = test::minted_api(world, "lab1", "capi");
  const auto delete_vm = [&](int vmid) {
    const std::string host = world.proxmox().find_vm(vmid).value().host;
    api.remove(fmt::format("/nodes/{}/qemu/{}", host, vmid));
    api.remove(fmt::format("/nodes/{}/storage/local/content/iso%2Fuser-data-{}.iso", host, vmid));
    world.pass(30s);
  };
  for (const int vmid : {earlier, later}) delete_vm(vmid);
  EXPECT_FALSE(world.proxmox().find_vm(earlier) || world.proxmox().find_vm(later));
  // The manager's control plane, the user's template, and slipway's copies of it.
  for (const auto& vm : world.proxmox().vms())
    EXPECT_TRUE(test::is_denied([&] { delete_vm(vm.vmid); })) << vm.name;
}

}  // namespace
}  // namespace slipway::capi
