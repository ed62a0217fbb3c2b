// The tokens that are minted for components reach the cluster's own, and nothing else.

#include <fmt/core.h>

#include "base/yaml.hpp"
#include "clients/proxmox/site.hpp"
#include "tests/harness/platform/platform.hpp"
#include "tests/harness/tokens.hpp"
#include "tests/lifecycle/small_fleet.hpp"

namespace slipway::test {
namespace {

std::string storing_fleet() {
  return small_fleet({.cluster = "components: {proxmox-csi: {}, proxmox-ccm: {}}"});
}

WorldOptions beside_a_stranger(int major = 9) {
  return with_proxmox(
      [](lab::proxmox::ClusterSetup& setup) {
        for (const char* name : {"tank", "spare"})
          setup.storages.push_back({name, "zfspool", {"images"}});
        setup.guests.push_back({.vmid = 777,
                                .name = "nas",
                                .host = "pve1",
                                .kind = lab::proxmox::GuestSetup::Kind::stopped_vm,
                                .storage = "tank"});
      },
      major);
}

std::string make_volume(proxmox::Api& csi, const std::string& host, const std::string& storage) {
  return csi
      .post(fmt::format("/nodes/{}/storage/{}/content", host, storage),
            {{"vmid", "9999"}, {"filename", "vm-9999-pvc-1"}, {"size", "1G"}})
      .text();
}

/// The driver's calls in the life of one volume.
void use_a_volume(World& world, proxmox::Api& csi, const std::string& node) {
  const lab::proxmox::VmView vm = vm_named(world, node);
  const std::string volume = make_volume(csi, vm.host, "local-lvm");
  const std::string path = fmt::format("/nodes/{}/qemu/{}", vm.host, vm.vmid);
  csi.put(path + "/config", {{"scsi5", volume}});
  csi.put(path + "/resize", {{"disk", "scsi5"}, {"size", "2G"}});
  world.pass(10s);
  EXPECT_THAT(csi.get(path + "/config")["scsi5"].text(), testing::HasSubstr("size=2G"));
  csi.put(path + "/config", {{"delete", "scsi5"}});
  csi.remove(fmt::format("/nodes/{}/storage/local-lvm/content/{}", vm.host, volume));
  world.pass(10s);
  EXPECT_EQ(world.proxmox().find_volume(vm.host, volume), nullptr);
}

void expect_the_stranger_safe(proxmox::Api& api) {
  EXPECT_TRUE(is_denied([&] { api.remove("/nodes/pve1/qemu/777"); }));
  EXPECT_TRUE(is_denied([&] { api.put("/nodes/pve1/qemu/777/config", {{"delete", "scsi0"}}); }));
  EXPECT_TRUE(is_denied([&] { api.remove("/nodes/pve1/storage/tank/content/vm-777-disk-0"); }));
  EXPECT_TRUE(is_denied([&] { make_volume(api, "pve1", "tank"); }));
  EXPECT_TRUE(is_denied([&] { api.put("/storage/local-lvm", {{"disable", "1"}}); }));
}

TEST(ComponentTokens, ServeEveryNodeAlsoOnceItIsReplacedAndReachNoStranger) {
  for (const int major : {8, 9}) {
    World world(storing_fleet(), beside_a_stranger(major));
    const Platform platform(world);
    const Value before = world.proxmox().snapshot();
    ASSERT_TRUE(world.converges());
    proxmox::Api csi = minted_api(world, "a", "proxmox-csi");
    proxmox::Api ccm = minted_api(world, "a", "proxmox-ccm");
    use_a_volume(world, csi, "a-w-1");
    EXPECT_EQ(proxmox::list_site(ccm).guests.size(), 3U);
    EXPECT_TRUE(proxmox::has_quorum(ccm));
    expect_the_stranger_safe(csi);
    expect_the_stranger_safe(ccm);

    ASSERT_TRUE(world.run({"replace", "a-w-1", "--yes"}).is(0));
    use_a_volume(world, csi, "a-w-1");
    EXPECT_TRUE(world.plans_nothing());
    ASSERT_TRUE(destroy(world).is(0));
    EXPECT_EQ(world.proxmox().snapshot(), before);
  }
}

TEST(ComponentTokens, AreNarrowedToTheStoragesInUseWhichTheClusterCannotAddTo) {
  World world(storing_fleet(), beside_a_stranger());
  const Platform platform(world);
  ASSERT_TRUE(world.converges());
  proxmox::Api csi = minted_api(world, "a", "proxmox-csi");
  const auto offer = [&](const std::string& storage) {
    world.kube("a").create(parse_yaml(
        fmt::format("{{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {{name: {0}}}, "
                    "provisioner: csi.proxmox.sinextra.dev, parameters: {{storage: {0}}}}}",
                    storage)));
  };
  widen(world, csi);
  offer("spare");
  EXPECT_THAT(world.planned(), testing::ElementsAre("update proxmox-token proxmox-csi"));
  ASSERT_TRUE(world.converges());
  EXPECT_EQ(make_volume(csi, "pve1", "spare"), "spare:vm-9999-pvc-1");

  offer("tank");
  widen(world, minted_api(world, "a", "proxmox-ccm"));
  ASSERT_TRUE(world.converges());
  expect_the_stranger_safe(csi);
}

TEST(ComponentTokens, AreKeptByAnOperatorWhoMayNotMint) {
  World world(storing_fleet(), beside_a_stranger());
  const Platform platform(world);
  ASSERT_TRUE(world.converges());
  const std::string user = world.proxmox().setup().acls.at(0).subject;
  world.proxmox().administer(
      "PUT", "/access/acl",
      {{"path", "/"}, {"roles", "Administrator"}, {"users", user}, {"delete", "1"}});
  ASSERT_TRUE(follows_doctor(world));
  EXPECT_FALSE(world.proxmox().snapshot()["roles"].contains("SlipwayGrants"));

  ASSERT_TRUE(world.run({"replace", "a-w-1", "--yes"}).is(0));
  proxmox::Api csi = minted_api(world, "a", "proxmox-csi");
  use_a_volume(world, csi, "a-w-1");
  EXPECT_TRUE(world.plans_nothing());

  widen(world, csi);
  EXPECT_TRUE(world.run({"plan", "--exit-code"}).is(0, {"may do more than it needs"}));
  world.proxmox().administer("PUT", "/access/roles/" + split(csi.token_id(), '@').front(),
                             {{"privs", "VM.Audit"}});

  world.edit("proxmox-csi: {}", "proxmox-csi: {storages: [local-lvm, spare]}");
  world.site().clear_calls();
  EXPECT_TRUE(is_refused_early(world, {"on /storage/spare", "may not manage tokens"}));
  ASSERT_TRUE(follows_doctor(world));
  EXPECT_TRUE(world.converges());
}

TEST(ComponentTokens, ThatCannotBeMintedEndTheRunAtOnce) {
  World world(small_fleet());
  const Platform platform(world);
  ASSERT_TRUE(world.converges());
  world.rewrite(replace_all(
      small_fleet({.cluster = "autoscaler: {image: 'a.test/b:1'}, components: {proxmox-csi: {}}"}),
      "workers: {", "workers: {burst: {autoscale: {max: 2}}, "));
  world.on_http = [&](const HttpRequest& request) {
    if (request.method == "POST" && request.url.ends_with("/token/slipway"))
      return HttpResponse{500, "generating token failed"};
    return world.site().send(request);
  };
  const Duration start = world.clock().elapsed();
  EXPECT_TRUE(apply(world).is(1, {"generating token failed"}));
  EXPECT_LT(world.clock().elapsed() - start, 1min);
}

}  // namespace
}  // namespace slipway::test
