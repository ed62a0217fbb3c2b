#include <filesystem>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "nodeconfig/talos/config.hpp"
#include "nodeconfig/talos/credentials.hpp"
#include "tests/day_two/rig.hpp"
#include "tests/support/paths.hpp"

namespace slipway::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Three control planes and a worker, made with Proxmox's API and real talosctl alone. They are the
/// VMs k8s-1 to k8s-4, and their Nodes have the same names.
class Import : public testing::Test {
 protected:
  void SetUp() override {
    talosctl({"gen", "secrets", "-o", secrets});
    const HttpResponse schematic = rig.world.site().send(
        {.method = "POST", .url = factory + "/schematics", .body = "customization: {}\n"});
    id = parse_json(schematic.body)["id"].text();
    pve("POST", "/storage/local/download-url",
        {{"content", "import"},
         {"filename", "talos.qcow2"},
         {"url", fmt::format("{}/image/{}/v1.11.6/nocloud-amd64.qcow2", factory, id)}});
    for (int n = 1; n <= 4; ++n) make_vm(n);
    rig.world.pass(3s);
    for (int n = 1; n <= 4; ++n) {
      talos::Client::maintenance(rig.world.site(), address(n))
          .apply(Secret(config_of(n)), talos::ApplyMode::automatic);
    }
    rig.world.pass(3s);
    const auto bundle = nodeconfig::secrets_from(parse_yaml(read_file(secrets)), secrets);
    talos::Client(rig.world.site(), address(1),
                  nodeconfig::talos_credentials(bundle, rig.world.clock().now()))
        .bootstrap();
    rig.world.pass(15s);
    ASSERT_TRUE(rig.talos("k8s-4").is_ready);
    rig.world.site().clear_calls();
    rig.world.site().clear_outages();
  }

  static std::string address(int n) { return fmt::format("10.1.0.{}", 20 + n); }

  static std::string talosctl(Words arguments) {
    arguments.insert(arguments.begin(), tool("talosctl"));
    const CommandResult result = run({arguments});
    if (result.status != 0) throw Error(result.err);
    return result.out;
  }

  void pve(const std::string& method, const std::string& path, const Parameters& parameters = {}) {
    rig.world.proxmox().administer(method, "/nodes/pve1" + path, parameters);
  }

  void make_vm(int n) {
    const std::string vmid = std::to_string(500 + n);
    Parameters options = {{"vmid", vmid},
                          {"name", fmt::format("k8s-{}", n)},
                          {"description", "Ask Ana first"},
                          {"cpu", "x86-64-v2-AES"},
                          {"cores", "2"},
                          {"memory", "4096"},
                          {"scsihw", "virtio-scsi-single"},
                          {"scsi0", "local-lvm:0,import-from=local:import/talos.qcow2"},
                          {"ide2", "local-lvm:cloudinit"},
                          {"net0", "virtio,bridge=vmbr0"},
                          {"ipconfig0", fmt::format("ip={}/24,gw=10.1.0.1", address(n))}};
    if (n == 4)
      options.insert(options.end(), {{"scsi3", "local-lvm:20"}, {"scsi5", "local-lvm:7"}});
    pve("POST", "/qemu", options);
    pve("PUT", "/qemu/" + vmid + "/resize", {{"disk", "scsi0"}, {"size", "32G"}});
    pve("POST", "/qemu/" + vmid + "/status/start");
  }

  [[nodiscard]] std::string config_of(int n) const {
    const std::string network = fmt::format(
        "machine: {{network: {{interfaces: [{{interface: eth0, addresses: [{}/24], routes: "
        "[{{network: 0.0.0.0/0, gateway: 10.1.0.1}}]{}}}]}}}}",
        address(n), n < 4 ? ", vip: {ip: 10.1.0.2}" : "");
    std::string config = talosctl(
        {"gen", "config", "a", "https://10.1.0.2:6443", "--with-secrets", secrets, "--output=-",
         "--talos-version=v1.11", "--kubernetes-version=1.33.1", "--with-docs=false",
         "--with-examples=false", n < 4 ? "--output-types=controlplane" : "--output-types=worker",
         "--config-patch", network});
    if (n < 4) return config;
    return config + R"(
---
apiVersion: v1alpha1
kind: UserVolumeConfig
name: data
provisioning: {diskSelector: {match: disk.size > 15u * GiB && !system_disk}, minSize: 1GiB}
)";
  }

  Outcome import(const std::string& file) {
    rig.save();
    return rig.world.run({"import", "a", "--secrets", file, "--yes"});
  }

  const std::string factory = "https://factory.talos.dev";
  /// The schematic's.
  std::string id;
  Rig rig{{.workers = "w: {count: 1, disks: {data: {size: 20Gi}}}"}, false};
  const std::string secrets = rig.world.path("secrets.yaml");
};

TEST_F(Import, OnlyMarksTheVmsAndThenDayTwoWorks) {
  // A lock from before the import must not turn into an upgrade.
  ASSERT_TRUE(rig.world.run({"render"}).is(0));
  auto before = rig.world.proxmox().vms();
  ASSERT_TRUE(import(secrets).is(0, {"VM 504", "disks.data is scsi3", "scsi5", "stays yours"}));
  EXPECT_THAT(rig.writes(),
              testing::AllOf(testing::SizeIs(4), testing::Each(HasSubstr("/config"))));
  for (auto& was : before) {
    auto now = rig.world.proxmox().find_vm(was.vmid).value();
    EXPECT_THAT(now.config.extract("description").mapped(), HasSubstr("Ask Ana first"));
    was.config.erase("description");
    EXPECT_EQ(now.config, was.config);
    EXPECT_EQ(rig.talos(was.name).boots, 1);
  }
  EXPECT_TRUE(import(secrets).is(0, {"No changes"}));
  EXPECT_TRUE(rig.world.run({"status", "--json"}).json()["clusters"][0]["healthy"].is_true());
  const std::string plan = rig.world.run({"plan"}).out;
  EXPECT_THAT(plan, HasSubstr("name: k8s-1 -> a-cp-1"));
  EXPECT_THAT(plan, testing::Not(testing::ContainsRegex("Talos: |Kubernetes: |LOSES|replaced")));

  ASSERT_TRUE(rig.converges());
  EXPECT_THAT(rig.node_names(), ElementsAre("k8s-1", "k8s-2", "k8s-3", "k8s-4"));
  EXPECT_THAT(rig.talos("a-w-1").volumes, ElementsAre(testing::Pair(testing::_, "scsi3")));
  ASSERT_TRUE(rig.world.run({"replace", "a-cp-2", "--yes"}).is(0));
  EXPECT_THAT(rig.etcd_members(), ElementsAre("a-cp-2", "k8s-1", "k8s-3"));
  EXPECT_THAT(rig.node_names(), ElementsAre("a-cp-2", "k8s-1", "k8s-3", "k8s-4"));
  EXPECT_TRUE(rig.kept_quorum());
  EXPECT_TRUE(
      rig.world.run({"destroy", "--all", "--yes", "--allow-data-loss", "a"}).is(1, {"scsi5"}));
}

TEST_F(Import, RefusesWhatItCouldNotManageAndGoesOnAfterACut) {
  const std::string other = rig.world.path("other.yaml");
  talosctl({"gen", "secrets", "-o", other});
  EXPECT_TRUE(import(other).is(1, {"no Kubernetes API answers to those secrets"}));
  EXPECT_TRUE(import(rig.world.path("fleet.yaml")).is(3, {"no Talos bundle"}));
  rig.world.edit("subnet: 10.1.0.0/24", "subnet: 10.1.0.0/24, pods: 10.50.0.0/16");
  EXPECT_TRUE(rig.world.run({"import", "a", "--secrets", secrets, "--yes"})
                  .is(1, {"10.244.0.0/16", "set network.pods"}));
  rig.world.edit("pods: 10.50.0.0/16}", "}, components: {cilium: {}}");
  EXPECT_TRUE(rig.world.run({"import", "a", "--secrets", secrets, "--yes"})
                  .is(1, {"another CNI", R"("cni":{"name":"flannel"})"}));
  rig.shape.control_plane = "count: 1";
  EXPECT_TRUE(import(secrets).is(1, {"control plane k8s-2", "has no node in the fleet file"}));
  rig.shape.control_plane = "count: 3, nodes: {1: {vmid: 503}}";
  pve("PUT", "/qemu/504/config",
      {{"description", "slipway-owner: fleet=theirs cluster=b id=1 node=b-w-1 vmid=504 nonce=2"}});
  EXPECT_TRUE(import(secrets).is(1, {"belongs to cluster b of the fleet theirs"}));
  EXPECT_THAT(rig.writes(), IsEmpty());
  EXPECT_TRUE(rig.world.run({"kubeconfig", "a"}).is(1, {"has not been created"}));

  pve("PUT", "/qemu/504/config", {{"description", ""}});
  rig.world.fault({"refuse", "PUT", "*/504/config", "403"});
  EXPECT_TRUE(import(secrets).is(1));
  EXPECT_TRUE(rig.refuses({"import of cluster a was cut short"}));
  ASSERT_TRUE(import(secrets).is(0));
  EXPECT_THAT(rig.vm("k8s-3").config.at("description"), HasSubstr("node=a-cp-1"));
  EXPECT_THAT(rig.plan(), Contains("update vm a-w-1 none"));
}

/// Another tool's cluster, as far as a fleet with no state can tell.
void disown(Rig& rig, const std::string& secrets) {
  const Value config = nodeconfig::MachineConfig::parse(Secret(rig.talos("a-cp-1").config)).main;
  const Value& cluster = config["cluster"];
  write_file(
      secrets,
      to_yaml(Value::map(
          {{"cluster", Value::map({{"id", cluster["id"]}, {"secret", cluster["secret"]}})},
           {"secrets",
            Value::map({{"bootstraptoken", cluster["token"]},
                        {"secretboxencryptionsecret", cluster["secretboxEncryptionSecret"]}})},
           {"trustdinfo", Value::map({{"token", config["machine"]["token"]}})},
           {"certs", Value::map({{"etcd", cluster["etcd"]["ca"]},
                                 {"k8s", cluster["ca"]},
                                 {"k8saggregator", cluster["aggregatorCA"]},
                                 {"k8sserviceaccount", cluster["serviceAccount"]},
                                 {"os", config["machine"]["ca"]}})}})));
  rig.administer("a-cp-1", "PUT", "/config", {{"description", ""}});
  std::filesystem::remove(rig.world.path("fleet.lock"));
  rig.shape.fleet = "state: {dir: other}";
}

TEST(ImportOfToday, ReadsTheLayoutOf114AndKeepsSecureBoot) {
  const std::string talos = "talos: {secureBoot: true, encryption: tpm}";
  Rig rig({.control_plane = "count: 1", .workers = "", .cluster = talos}, false);
  const auto with_pods = [&] {
    rig.save();
    rig.world.edit("subnet: 10.1.0.0/24", "subnet: 10.1.0.0/24, pods: 10.50.0.0/16");
  };
  with_pods();
  ASSERT_TRUE(rig.world.converges());
  ASSERT_THAT(rig.talos("a-cp-1").config, HasSubstr("kind: KubeNetworkConfig"));
  const Words import = {"import", "a", "--secrets", rig.world.path("secrets.yaml"), "--yes"};
  disown(rig, import[3]);

  rig.shape.cluster = "";
  rig.save();
  EXPECT_TRUE(rig.world.run(import).is(1, {"pods use 10.50.0.0/16", "set talos.secureBoot: true"}));
  rig.shape.cluster = talos;
  with_pods();
  ASSERT_TRUE(rig.world.run(import).is(0));
  EXPECT_THAT(read_file(rig.world.path("fleet.lock")), HasSubstr("contract: \"1.14\""));
  EXPECT_THAT(rig.world.run({"plan"}).out, testing::Not(HasSubstr("talos ")));
}

}  // namespace
}  // namespace slipway::test
