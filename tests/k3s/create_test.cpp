#include "base/digest.hpp"
#include "base/text.hpp"
#include "lab/scenario/scenario.hpp"
#include "tests/k3s/support.hpp"

namespace slipway::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* image_url = "https://images.example.net/noble-amd64.img";

std::string image_fleet(const std::string& checksum) {
  return replace_all(k3s_fleet(1, 1), "template: 9000",
                     std::string("image: {url: '") + image_url + "', sha256: '" + checksum + "'}");
}

lab::proxmox::GuestSetup& template_in(lab::Scenario& scenario) {
  return scenario.site.proxmox.guests.front();
}

class K3sOnProxmox : public testing::TestWithParam<int> {};

TEST_P(K3sOnProxmox, MakesAnHaClusterAndLeavesNothingBehind) {
  World world(k3s_fleet(3, 2), {.scenario = {.pve_major = GetParam()}});
  const Value before = world.proxmox().snapshot();

  ASSERT_TRUE(world.converges());
  EXPECT_EQ(k3s_versions(world).size(), 5U);
  EXPECT_EQ(world.site().record("k").bootstraps, 1);
  EXPECT_THAT(first_boot_isos(world), IsEmpty());
  EXPECT_EQ(writes_with(world, "/clone"), 2U) << "one copy for each other host";
  EXPECT_EQ(world.proxmox().snapshot()["vms"]["9000"], before["vms"]["9000"]);
  for (const lab::talos::NodeView& node : world.site().nodes())
    EXPECT_THAT(node.console, testing::Not(Contains(HasSubstr("learner")))) << node.hostname;
  EXPECT_TRUE(world.run({"status", "--json"}).json()["clusters"][0]["healthy"].is_true());

  const Value server = k3s_config_on(world, "k-cp-1");
  EXPECT_FALSE(contains(world.site().find_node("k-w-1")->config, server["token"].text()));
  EXPECT_TRUE(contains(k3s_config_on(world, "k-w-1")["token"].text(),
                       "::node:" + server["agent-token"].text()));

  ASSERT_TRUE(destroy_k3s(world).is(0));
  EXPECT_EQ(world.proxmox().snapshot(), before);
}

INSTANTIATE_TEST_SUITE_P(Majors, K3sOnProxmox, testing::Values(8, 9));

TEST(K3sCreate, GivesNodesTheirDisksPackagesLabelsAndTaints) {
  World world(
      k3s_fleet(1, 1, {"cloudInit: {packages: [htop]}", "k3s: {config: {disable: [traefik]}}"}));
  world.edit("memory: 8Gi",
             "memory: 8Gi, labels: {node-role.kubernetes.io/db: 'yes'}, "
             "taints: ['db=1:NoSchedule'], disks: {data: {size: 8Gi}}");
  ASSERT_TRUE(world.converges());

  const lab::talos::NodeView agent = world.site().find_node("k-w-1").value();
  EXPECT_EQ(agent.volumes.at("/var/mnt/data"), "scsi1");
  EXPECT_THAT(agent.os.extensions, Contains("htop"));
  auto kube = world.kube("k");
  const Value node = kube.get({"v1", "Node", "", "k-w-1"}).value();
  EXPECT_EQ(node["metadata"]["labels"]["node-role.kubernetes.io/db"], "yes");
  EXPECT_EQ(node["metadata"]["labels"]["topology.kubernetes.io/zone"],
            world.proxmox().find_vm("k-w-1")->host);
  EXPECT_EQ(node["spec"]["taints"][0]["key"], "db");
  EXPECT_EQ(kube.get({"v1", "Node", "", "k-cp-1"}).value()["spec"]["taints"][0]["key"],
            "node-role.kubernetes.io/control-plane");
  EXPECT_THAT(kube.list({"networking.k8s.io/v1", "IngressClass"}), IsEmpty());
}

TEST(K3sCreate, WorksWithDhcpInAPoolFromATemplateFoundByName) {
  std::string fleet = replace_all(k3s_fleet(3, 1), "template: 9000", "template: noble");
  fleet = replace_all(fleet, "0/24}", "0/24, addressing: dhcp}");
  World world(replace_all(fleet, "storage: local-lvm", "storage: local-lvm, pool: k8s"));
  const Value before = world.proxmox().snapshot();
  ASSERT_TRUE(world.converges());
  EXPECT_EQ(k3s_versions(world).size(), 4U);
  ASSERT_TRUE(destroy_k3s(world).is(0));
  EXPECT_EQ(world.proxmox().snapshot(), before);
}

TEST(K3sCreate, CopiesAProtectedTemplateThatHasAnIsoAndTags) {
  World world(k3s_fleet(3, 0), {.adjust = [](lab::Scenario& scenario) {
                scenario.site.proxmox.files.push_back({"local:iso/tools.iso", "bytes"});
                Parameters& config = template_in(scenario).config;
                config.insert(config.end(), {{"ide1", "local:iso/tools.iso,media=cdrom"},
                                             {"protection", "1"},
                                             {"tags", "golden"}});
              }});
  const Value before = world.proxmox().snapshot();
  ASSERT_TRUE(world.converges());
  for (const lab::proxmox::VmView& vm : world.proxmox().vms()) {
    if (vm.is_template && vm.vmid != 9000) {
      EXPECT_EQ(vm.config.at("tags"), "slipway;slipway-template");
    }
  }
  ASSERT_TRUE(destroy_k3s(world).is(0));
  EXPECT_EQ(world.proxmox().snapshot(), before);
}

TEST(K3sCreate, TwoClustersShareCopiesUntilTheLastGoes) {
  std::string fleet = k3s_fleet(3, 0);
  const std::string second = fleet.substr(fleet.find("  k:\n"));
  World world(fleet + replace_all(replace_all(second, "  k:\n", "  j:\n"), "27.0/", "28.0/"));
  const Value before = world.proxmox().snapshot();
  ASSERT_TRUE(world.converges());
  EXPECT_EQ(writes_with(world, "/clone"), 2U);
  ASSERT_TRUE(world.run({"destroy", "-c", "k", "--yes", "--allow-data-loss", "k"}).is(0));
  EXPECT_EQ(std::ranges::count(world.proxmox().vms(), true, &lab::proxmox::VmView::is_template), 3);
  ASSERT_TRUE(world.run({"destroy", "-c", "j", "--yes", "--allow-data-loss", "j"}).is(0));
  EXPECT_EQ(world.proxmox().snapshot(), before);
}

TEST(K3sCreate, AHalfMadeCopyGoesOnceItsHostIsBackAndNoNodeNeedsIt) {
  World world(k3s_fleet(3, 0));
  const auto vms_on_pve2 = [&] {
    return std::ranges::count(world.proxmox().vms(), "pve2", &lab::proxmox::VmView::host);
  };
  world.on_http = [&](const HttpRequest& request) {
    if (contains(request.url, "/nodes/pve2/") && request.url.ends_with("/template"))
      throw Error("cut short");
    return world.site().send(request);
  };
  ASSERT_TRUE(world.run({"apply", "--yes"}).is(1, {"cut short"}));
  world.on_http = {};
  world.fault({"host-down", "pve2"});
  world.pass(1min);
  ASSERT_TRUE(world.run({"apply", "--yes"}).is(0, {"on pve2, a copy of a template, stays until"}));
  EXPECT_TRUE(world.plans_nothing());
  ASSERT_EQ(vms_on_pve2(), 1);

  world.fault({"clear"});
  world.pass(1min);
  ASSERT_TRUE(world.converges());
  EXPECT_EQ(vms_on_pve2(), 0);
  EXPECT_EQ(std::ranges::count(world.proxmox().vms(), true, &lab::proxmox::VmView::is_template), 2);
}

TEST(K3sCreate, ACopyThatLacksADiskIsMadeAgain) {
  World world(k3s_fleet(3, 0));
  const Value before = world.proxmox().snapshot();
  std::string copy;
  world.on_http = [&](const HttpRequest& request) {
    if (!contains(request.url, "/nodes/pve2/") || !request.url.ends_with("/template"))
      return world.site().send(request);
    copy = request.url.substr(request.url.find("/nodes/"));
    throw Error("cut short");
  };
  ASSERT_TRUE(world.run({"apply", "--yes"}).is(1, {"cut short"}));
  world.on_http = {};
  // As a clone is left when its host dies under it, once the operator has unlocked it.
  world.proxmox().administer("PUT", replace_all(copy, "/template", "/config"),
                             {{"delete", "scsi0"}, {"force", "1"}});

  ASSERT_TRUE(world.converges());
  EXPECT_EQ(k3s_versions(world).size(), 3U);
  ASSERT_TRUE(destroy_k3s(world).is(0));
  EXPECT_EQ(world.proxmox().snapshot(), before);
}

TEST(K3sCreate, StartsFromACloudImageEvenIfTheHostsCannotFetchIt) {
  for (const bool is_refused : {false, true}) {
    World world(image_fleet(sha256_hex(lab::cloud_image("/noble-amd64.img"))));
    const Value before = world.proxmox().snapshot();
    if (is_refused) world.fault({"downloads-refused"});
    ASSERT_TRUE(world.converges());
    ASSERT_TRUE(destroy_k3s(world).is(0));
    EXPECT_EQ(world.proxmox().snapshot(), before);
  }
}

TEST(K3sRefuses, AWrongChecksumBeforeAnyVmOrIso) {
  World world(image_fleet(std::string(64, 'a')));
  const Value before = world.proxmox().snapshot();
  EXPECT_TRUE(world.run({"apply", "--yes"}).is(1, {"has the SHA-256", "image.sha256"}));
  EXPECT_EQ(world.proxmox().snapshot(), before);
}

TEST(K3sRefuses, ATemplateThatCannotBeUsedBeforeAnyWrite) {
  using Kind = lab::proxmox::GuestSetup::Kind;
  const std::vector<std::pair<std::string, std::function<void(lab::Scenario&)>>> cases = {
      {"has no template noble", [](auto& scenario) { template_in(scenario).name = "jammy"; }},
      {"is a VM, not a template",
       [](auto& scenario) { template_in(scenario).kind = Kind::stopped_vm; }},
      {"several guests are called noble",
       [](auto& scenario) {
         auto twin = template_in(scenario);
         twin.vmid = 9100;
         scenario.site.proxmox.guests.push_back(twin);
       }},
      {"cannot shrink", [](auto& scenario) { template_in(scenario).disk_size = 64 * gib; }},
      {"was made for UEFI",
       [](auto& scenario) { template_in(scenario).config.emplace_back("bios", "ovmf"); }},
  };
  for (const auto& [message, adjust] : cases) {
    World world(replace_all(k3s_fleet(1, 1), "9000", "noble"), {.adjust = adjust});
    EXPECT_TRUE(world.run({"apply", "--yes"}).is(1, {message}));
    EXPECT_THAT(world.proxmox_writes(), IsEmpty()) << message;
  }
}

TEST(K3sRefuses, SettingsThatCouldNotWork) {
  World world(k3s_fleet(1, 0));
  for (const auto& [line, message] : std::vector<std::pair<std::string, std::string>>{
           {"k3s: {config: {token: x}}", "k3s.config cannot set \"token\""},
           {"k3s: {config: {cluster-cidr: 10.1.0.0/16}}", "network.pods"},
           {"k3s: {config: {--disable: traefik}}", "without dashes"},
           {"k3s: {config: {token+: x}}", "leave out the `+`"},
           {"k3s: {config: {kubelet-arg: [provider-id=a]}}", "the kubelet's provider-id"},
           {"cloudInit: {write_files: [{path: /etc/rancher/k3s/config.yaml}]}", "in k3s.config"},
           {"cloudInit: {runcmd: reboot}", "cloudInit.runcmd must be a list"},
           {"components: {rancher: {expose: {ingress: r.example.net}}}",
            "Kubernetes 1.35 at most"}}) {
    world.rewrite(replace_all(k3s_fleet(1, 0, {line}), "v1.33.6", "v1.36.1"));
    EXPECT_TRUE(world.run({"validate"}).is(3, {"fleet.yaml:13:", message}));
  }
  world.rewrite(replace_all(image_fleet(std::string(64, 'a')), ".img", ".img.xz"));
  EXPECT_TRUE(world.run({"validate"}).is(3, {"not packed"}));
}

TEST(K3sRefuses, APrivateKeyAmongSshKeysWithoutShowingIt) {
  World world(k3s_fleet(1, 0, {"sshKeys: [{file: id}]"}),
              {.files = {{"id", "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXk\n"}}});
  const Outcome outcome = world.run({"apply", "--yes"});
  EXPECT_TRUE(outcome.is(1, {"item 1 of clusters.k.sshKeys is not an SSH public key"}));
  EXPECT_FALSE(contains(outcome.out + outcome.err, "b3BlbnNzaC1rZXk"));
  EXPECT_THAT(world.proxmox_writes(), IsEmpty());
}

TEST(K3sFaults, ANodeThatDoesNotJoinIsExplainedAndItsIsoGoesWithItsVm) {
  World world(k3s_fleet(1, 2));
  const Value before = world.proxmox().snapshot();
  world.fault({"install-fails", "k-w-1"});
  world.fault({"never-boots", "k-w-2"});
  EXPECT_TRUE(world.run({"apply", "--yes"})
                  .is(1, {"slipway-first-boot.log ends: [ERROR]  Download failed",
                          "its guest agent is silent"}));
  EXPECT_THAT(first_boot_isos(world), ElementsAre(HasSubstr("k-w-"), HasSubstr("k-w-")));
  world.edit("count: 2", "count: 1");
  world.fault({"install-fails", "k-w-1", "off"});
  ASSERT_TRUE(world.converges());
  EXPECT_THAT(first_boot_isos(world), IsEmpty());
  ASSERT_TRUE(destroy_k3s(world).is(0));
  EXPECT_EQ(world.proxmox().snapshot(), before);
}

TEST(K3sFaults, AFirstServerThatNeverStartedIsRebuiltFromTheCorrectedFile) {
  World world(replace_all(k3s_fleet(3, 1), "v1.33.6", "v1.33.99"));
  EXPECT_TRUE(world.run({"apply", "--yes"}).is(1, {"k3s to start on k-cp-1", "Download failed"}));
  EXPECT_FALSE(world.proxmox().find_vm("k-cp-2"));
  world.edit("v1.33.99", "v1.33.6");
  ASSERT_TRUE(world.converges());
  EXPECT_EQ(world.site().record("k").bootstraps, 1);
}

TEST(K3sFaults, ACopyWhoseVmidIsTakenGetsAnother) {
  World world(k3s_fleet(3, 0));
  world.on_http = [&, is_armed = true](const HttpRequest& request) mutable {
    if (request.url.ends_with("/clone") && std::exchange(is_armed, false))
      world.fault({"steal-vmid"});
    return world.site().send(request);
  };
  ASSERT_TRUE(world.converges());
  ASSERT_TRUE(destroy_k3s(world).is(0));
  EXPECT_EQ(world.proxmox().vms().size(), 2U) << "the template, and the other client's VM";
}

}  // namespace
}  // namespace slipway::test
