// The provider's Proxmox token does its whole job, and reaches only on-demand VMs.

#include <map>
#include <tuple>

#include <fmt/core.h>

#include "tests/autoscaler/rig.hpp"
#include "tests/harness/tokens.hpp"

namespace slipway::test {
namespace {

WorldOptions site_with_a_nas(int major) {
  return {.scenario = {.pve_major = major}, .adjust = [](lab::Scenario& scenario) {
            lab::proxmox::ClusterSetup& setup = scenario.site.proxmox;
            setup.storages.push_back({"tank", "zfspool", {"images"}});
            setup.guests.push_back({.vmid = 777,
                                    .name = "nas",
                                    .host = "pve1",
                                    .kind = lab::proxmox::GuestSetup::Kind::stopped_vm});
          }};
}

std::string path_of_vm(const lab::proxmox::VmView& vm) {
  return fmt::format("/nodes/{}/qemu/{}", vm.host, vm.vmid);
}

void expect_confined(Rig& rig) {
  proxmox::Api api = minted_api(rig.world, "home", "autoscaler");
  const lab::proxmox::VmView control_plane = rig.world.proxmox().find_vm("home-cp-1").value();
  const std::string disk = split(control_plane.config.at("scsi0"), ',').front();
  const auto is_refused = [&](const std::string& key, const std::string& value) {
    return is_denied([&] { api.put(path_of_vm(rig.vms().at(0)) + "/config", {{key, value}}); });
  };
  EXPECT_TRUE(is_denied([&] { api.remove("/nodes/pve1/qemu/777"); }));
  EXPECT_TRUE(is_denied([&] { api.post(path_of_vm(control_plane) + "/status/stop"); }));
  EXPECT_TRUE(is_denied([&] { api.post("/nodes/pve1/qemu", {{"vmid", "778"}}); }));
  EXPECT_TRUE(is_refused("scsi5", disk));
  EXPECT_TRUE(is_refused("scsi5", "local-lvm:0,import-from=" + disk));
  EXPECT_TRUE(is_refused("scsi5", "tank:1"));
  EXPECT_TRUE(is_refused("net1", "virtio,bridge=vmbr0,tag=99"));
}

void expect_a_whole_confined_life(const std::string& fleet, int major, const std::string& pool) {
  Rig rig(fleet, site_with_a_nas(major));
  ASSERT_TRUE(rig.grows_to(3));
  for (const auto& vm : rig.vms()) EXPECT_EQ(vm.pool, pool);
  expect_confined(rig);
  EXPECT_TRUE(rig.world.plans_nothing());
  rig.delete_all();
  EXPECT_TRUE(rig.settles_at(0));
  ASSERT_TRUE(rig.world.run({"destroy", "--all", "--yes", "--allow-data-loss", "home"}).is(0));
  EXPECT_TRUE(rig.world.proxmox().snapshot()["pools"].empty());
}

TEST(ProviderToken, ServesTalosUnderDhcp) {
  for (const int major : {8, 9}) {
    expect_a_whole_confined_life(
        replace_all(scaled_fleet(), "10.9.0.0/24", "10.9.0.0/24, addressing: dhcp"), major,
        "slipway.site.home");
  }
}

TEST(ProviderToken, ServesK3sFromATemplateAndItsCopies) {
  for (const int major : {8, 9}) {
    expect_a_whole_confined_life(scaled_k3s_fleet("autoscale: {max: 4}", "", "pool: k8s"), major,
                                 "k8s/slipway.site.home");
  }
}

TEST(ProviderToken, KeepsTheNodesThatAreOutsideItsPoolAndDisturbsNone) {
  Rig rig(scaled_fleet(), site_with_a_nas(9));
  ASSERT_TRUE(rig.grows_to(2));
  for (const auto& vm : rig.vms()) {
    rig.world.proxmox().administer(
        "PUT", "/pools", {{"poolid", vm.pool}, {"vms", std::to_string(vm.vmid)}, {"delete", "1"}});
  }
  widen(rig.world, minted_api(rig.world, "home", "autoscaler"));

  // What is on a host that is down cannot be told from a stranger's.
  const std::string own_host = rig.world.proxmox().find_vm("home-cp-1").value().host;
  const std::string host = rig.vms().at(rig.vms().at(0).host == own_host ? 1 : 0).host;
  rig.world.proxmox().set_host_up(host, false);
  EXPECT_TRUE(rig.world.run({"plan"}).is(0, {"may do more than it needs, and stays so while"}));
  rig.world.proxmox().set_host_up(host, true);
  ASSERT_TRUE(rig.settles_at(2));

  const auto machines = [&] {
    std::map<int, std::tuple<int, std::string, std::map<std::string, std::string>>> by_vmid;
    for (auto& vm : rig.world.proxmox().vms()) {
      // Every apply with changes notes the state's age there.
      vm.config.erase("description");
      by_vmid[vm.vmid] = {vm.starts, vm.pool, vm.config};
    }
    return by_vmid;
  };
  const auto before = machines();
  ASSERT_TRUE(rig.world.converges());
  EXPECT_EQ(machines(), before);
  expect_confined(rig);
  rig.delete_all();
  EXPECT_TRUE(rig.settles_at(0));
  EXPECT_TRUE(rig.world.plans_nothing());
}

TEST(ProviderToken, IsNeverGivenSomeoneElsesPoolOrTheRightToChangeTheDatacenter) {
  World taken(scaled_fleet(), {.adjust = [](lab::Scenario& scenario) {
                scenario.site.proxmox.pools = {"slipway.site.home"};
              }});
  const Platform platform(taken);
  EXPECT_TRUE(taken.run({"apply", "--yes"}).is(1, {"is not marked as that cluster's"}));
  EXPECT_THAT(taken.proxmox_writes(), testing::IsEmpty());

  World ordered(scaled_fleet("autoscale: {max: 4}, vm: {startup: order=2}"));
  EXPECT_TRUE(ordered.run({"doctor"}).is(1, {"pool home/burst", "remove `startup`"}));
}

}  // namespace
}  // namespace slipway::test
