// What Proxmox would refuse late, or accept and get wrong, is refused before the first write.

#include "tests/lifecycle/small_fleet.hpp"

namespace slipway::test {
namespace {

using lab::proxmox::ClusterSetup;

TEST(Preflight, TheUsualVmAdminRoleIsNotEnough) {
  World world(small_fleet(), with_proxmox([](ClusterSetup& setup) {
                const std::string user = setup.acls.at(0).subject;
                setup.acls = {{"/", user, "PVEVMAdmin"}, {"/", user, "PVEDatastoreUser"}};
              }));
  EXPECT_TRUE(is_refused_early(world, {"SDN.Use on /sdn/zones/localnetwork/vmbr0",
                                       "Datastore.AllocateTemplate on /storage/local"}));
}

TEST(Preflight, AStorageMustExistTakeItsContentAndBeActive) {
  World missing(small_fleet());
  missing.edit("local-lvm", "local-zfs");
  EXPECT_TRUE(is_refused_early(missing, {"local-zfs"}));

  World no_files(small_fleet());
  no_files.edit("storage: local-lvm", "storage: local-lvm, imageStorage: local-lvm");
  EXPECT_TRUE(is_refused_early(no_files, {"local-lvm", "iso"}));

  World offline(small_fleet());
  offline.fault({"storage-offline", "local-lvm"});
  EXPECT_TRUE(is_refused_early(offline, {"local-lvm"}));
}

TEST(Preflight, EachHostsBridgeMustExistAndCarryTheVlan) {
  const auto on_pve2 = [](const lab::proxmox::BridgeSetup& bridge) {
    return with_proxmox([bridge](ClusterSetup& setup) {
      setup.bridges = {{.name = "vmbr0", .nodes = {"pve1", "pve3"}}, bridge};
    });
  };
  const std::string fleet = small_fleet(
      {.proxmox = "hosts: [pve1, pve2, pve3]", .network = "vlan: 200", .worker = "hosts: [pve2]"});
  World missing(fleet, on_pve2({.name = "vmbr9", .nodes = {"pve2"}}));
  EXPECT_TRUE(is_refused_early(missing, {"pve2", "vmbr0"}));
  World narrow(fleet, on_pve2({.name = "vmbr0", .vids = "2-100", .nodes = {"pve2"}}));
  EXPECT_TRUE(is_refused_early(narrow, {"pve2", "200"}));
  World unaware(fleet, on_pve2({.name = "vmbr0", .vlan_aware = false, .nodes = {"pve2"}}));
  EXPECT_TRUE(unaware.run({"plan"}).is(0, {"warning", "VLAN-aware"}));
}

TEST(Preflight, OnlyRunningGuestsUseAHostsMemory) {
  using Kind = lab::proxmox::GuestSetup::Kind;
  const auto beside = [](Kind kind) {
    WorldOptions options = with_proxmox([kind](ClusterSetup& setup) {
      setup.hosts.at(0).memory = 16 * gib;
      setup.guests.push_back({.vmid = 500,
                              .name = "nas",
                              .host = "pve1",
                              .kind = kind,
                              .config = {{"memory", "12288"}}});
    });
    options.scenario.hosts = 1;
    return options;
  };
  World full(small_fleet(), beside(Kind::running_vm));
  full.pass(30s);
  EXPECT_TRUE(is_refused_early(full, {"memory left", "memoryOvercommit"}));
  World roomy(small_fleet(), beside(Kind::stopped_vm));
  EXPECT_TRUE(roomy.converges());
}

TEST(Preflight, AnAddressInUseIsNotGivenOut) {
  World world(small_fleet());
  world.fault({"address-taken", "10.1.0.2"});
  EXPECT_TRUE(is_refused_early(world, {"10.1.0.2", "the VIP of a"}));
}

TEST(Preflight, AFirewallThatRejectsEveryAddressIsNotTakenForDevices) {
  World world(small_fleet());
  world.on_http = [&](const HttpRequest& request) {
    if (request.url.starts_with("http://")) throw TransportError::closed_port("refused");
    return world.site().send(request);
  };
  EXPECT_TRUE(apply(world).is(0, {"10.1.0.0/24 are not checked"}));
}

TEST(Preflight, AMisspeltExtensionGetsASuggestion) {
  World world(small_fleet({.cluster = "talos: {extensions: [siderolabs/iscsi-tool]}"}));
  EXPECT_TRUE(is_refused_early(world, {"did you mean \"siderolabs/iscsi-tools\""}));
}

TEST(Preflight, AnUntrustedCertificateShowsItsFingerprint) {
  World world(small_fleet(), {.adjust = [](lab::Scenario& scenario) {
                scenario.site.system_trusts_proxmox = false;
              }});
  EXPECT_TRUE(is_refused_early(world, {"fingerprint"}));
  EXPECT_THAT(world.site().calls(), testing::IsEmpty());
}

TEST(Preflight, MarkedVmsStopAnApplyWhoseStateIsLost) {
  World world(small_fleet());
  ASSERT_TRUE(world.converges());
  remove_path(world.path(".slipway"));
  world.site().clear_calls();
  EXPECT_TRUE(is_refused_early(world, {"not in its state", "a-cp-1"}));
}

}  // namespace
}  // namespace slipway::test
