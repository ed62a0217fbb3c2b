// What cluster-autoscaler relies on.

#include "autoscaler/template_node.hpp"
#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "nodeconfig/talos/config.hpp"
#include "tests/autoscaler/rig.hpp"

namespace slipway::test {
namespace {

using lab::scaler::Instance;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

Value settings_in(const std::string& config) {
  return nodeconfig::MachineConfig::parse(Secret(config)).main;
}

TEST(Calls, TakeAPoolFromZeroToFourAndBackAndLeaveNothing) {
  Rig rig(scaled_fleet("autoscale: {max: 4}, labels: {node-role.kubernetes.io/burst: ''}"));
  const Value before = rig.world.proxmox().snapshot();
  ASSERT_THAT(rig.client.groups(), SizeIs(1));
  EXPECT_EQ(rig.client.groups()[0].max, 4);

  rig.world.site().clear_calls();
  rig.client.increase("burst", 4);
  ASSERT_THAT(rig.world.site().calls(), SizeIs(1)) << "the answer waits for nothing but the record";
  EXPECT_THAT(rig.world.site().calls()[0].path,
              testing::EndsWith("/configmaps/slipway-autoscaler"));
  EXPECT_EQ(rig.client.target_size("burst"), 4);
  EXPECT_THAT(rig.client.instances("burst"), SizeIs(4));
  ASSERT_TRUE(rig.settles_at(4));

  std::set<std::string> hosts;
  for (const auto& vm : rig.vms()) {
    hosts.insert(vm.host);
    const Value node = rig.api().get({"v1", "Node", "", vm.name}).value();
    EXPECT_EQ(node["metadata"]["labels"]["topology.kubernetes.io/zone"], vm.host);
    EXPECT_TRUE(node["metadata"]["labels"].contains("node-role.kubernetes.io/burst"));
    EXPECT_EQ(rig.client.group_of({vm.name, node["spec"]["providerID"].text()}).value().id,
              "burst");
    EXPECT_EQ(rig.client.group_of({vm.name, ""}).value().max, 4);
  }
  EXPECT_THAT(hosts, SizeIs(3));
  EXPECT_FALSE(rig.client.group_of({"home-cp-1", ""}));
  EXPECT_TRUE(rig.world.plans_nothing());
  EXPECT_THAT(rig.replicas.front().provider().page("/metrics").body,
              HasSubstr("slipway_autoscaler_nodes{pool=\"burst\",state=\"joined\"} 4\n"));

  rig.delete_all();
  EXPECT_EQ(rig.client.target_size("burst"), 0);
  EXPECT_EQ(rig.client.instances("burst").at(0).state, Instance::deleting);
  ASSERT_TRUE(rig.settles_at(0));
  EXPECT_EQ(rig.world.proxmox().snapshot(), before);
  for (const std::string& line : split(trim(rig.replicas.front().log), '\n'))
    EXPECT_EQ(parse_json(line)["level"], "info") << line;
}

TEST(Calls, AreRefusedOutsideTheLimitsForAnotherPoolsNodeAndWithoutACertificate) {
  Rig rig(scaled_fleet("autoscale: {min: 1, max: 2}}\n      other: {autoscale: {max: 1}"));
  ASSERT_TRUE(rig.settles_at(1)) << "apply waits for the minimum";
  ASSERT_TRUE(rig.grows_to(1, "other"));
  const auto& client = rig.client;
  const auto own = client.instances("burst").at(0).as_node();
  const auto others = client.instances("other").at(0).as_node();
  const int writes = rig.replicas.front().proxmox_writes;

  EXPECT_EQ(code_of([&] { client.increase("burst", 2); }), RpcCode::out_of_range);
  EXPECT_EQ(code_of([&] { client.increase("burst", std::numeric_limits<int>::max()); }),
            RpcCode::out_of_range);
  EXPECT_EQ(code_of([&] { client.increase("burst", 0); }), RpcCode::invalid_argument);
  EXPECT_EQ(code_of([&] { client.increase("cp", 1); }), RpcCode::not_found);
  EXPECT_EQ(code_of([&] { client.decrease_target("burst", 1); }), RpcCode::invalid_argument);
  EXPECT_EQ(code_of([&] { client.decrease_target("burst", -1); }), RpcCode::out_of_range);
  EXPECT_EQ(code_of([&] { client.delete_nodes("burst", {own}); }), RpcCode::out_of_range);
  EXPECT_EQ(code_of([&] { client.delete_nodes("burst", {others}); }), RpcCode::invalid_argument);
  EXPECT_EQ(code_of([&] { client.delete_nodes("other", {others, {"home-cp-1", ""}}); }),
            RpcCode::invalid_argument);
  EXPECT_EQ(code_of([&] { client.delete_nodes("other", {{"stranger", others.provider_id}}); }),
            RpcCode::invalid_argument);
  EXPECT_EQ(code_of([&] { client.call("NodeGroupNodes", "\xff\xff"); }), RpcCode::invalid_argument);
  for (const char* method :
       {"NodeGroupGetOptions", "PricingNodePrice", "PricingPodPrice", "Unheard"})
    EXPECT_EQ(code_of([&] { client.call(method, ""); }), RpcCode::unimplemented) << method;
  for (const char* method : {"Cleanup", "GPULabel", "GetAvailableGPUTypes"})
    EXPECT_EQ(client.call(method, ""), "");
  const lab::scaler::Client anonymous(
      [&](const RpcRequest& request) { return rig.replicas.front().provider().answer(request); });
  EXPECT_EQ(code_of([&] { anonymous.increase("burst", 1); }), RpcCode::unauthenticated);

  // A request that is cancelled takes its half-made VM with it, and no other.
  rig.world.pass(10s);
  EXPECT_EQ(rig.replicas.front().proxmox_writes, writes);
  rig.world.fault({"never-boots", "*"});
  client.increase("burst", 1);
  ASSERT_TRUE(rig.until([&] { return rig.vms().size() == 2; }));
  client.decrease_target("burst", -1);
  ASSERT_TRUE(rig.settles_at(1));
  EXPECT_EQ(client.instances("burst").at(0).id, own.provider_id);
  EXPECT_TRUE(rig.settles_at(1, "other"));
}

TEST(Template, PromisesNoMoreThanTheNodeHasAndIsInBothFields) {
  Rig rig(
      scaled_fleet("autoscale: {max: 1}, cores: 4, hosts: [pve2], labels: {a: b}, taints: "
                   "['gpu=yes:NoSchedule'], "
                   "talos: {patches: [{machine: {nodeLabels: {patched: x}, kubelet: {extraConfig: "
                   "{maxPods: 50}}}}]}"));
  const Value promised = rig.client.template_node("burst");
  ASSERT_TRUE(rig.grows_to(1));
  const Value real = rig.nodes().at(0);
  Value labels = real["metadata"]["labels"];
  labels.set("kubernetes.io/hostname", promised["metadata"]["labels"]["kubernetes.io/hostname"]);
  EXPECT_EQ(promised["metadata"]["labels"], labels);
  EXPECT_EQ(labels["patched"], "x");
  const Value config = settings_in(rig.world.site().find_node(rig.vm_names().at(0)).value().config);
  EXPECT_THAT(split(config["machine"]["kubelet"]["extraArgs"]["node-labels"].text(), ','),
              testing::IsSupersetOf({"a=b", "patched=x", "slipway.dev/pool=burst"}))
      << "it has them from its first moment";
  EXPECT_EQ(promised["spec"]["taints"], real["spec"]["taints"]);
  EXPECT_EQ(promised["status"]["capacity"]["cpu"], "4");
  // 4096Mi less the kernel's 230Mi, Talos's 384Mi and the kubelet's 100Mi.
  EXPECT_EQ(
      promised["status"]["allocatable"],
      parse_yaml("{cpu: 3950m, memory: 3462758Ki, ephemeral-storage: 25624051Ki, pods: '50'}"));

  // Field 1, as up to 1.34.1, then field 2 with the same bytes; and the label a=b as Kubernetes
  // encodes it.
  const std::string reply = rig.client.call("NodeGroupTemplateNodeInfo",
                                            "\x0a\x05"
                                            "burst");
  const std::size_t half = reply.size() / 2;
  EXPECT_EQ(hex_encode(reply.substr(0, 1) + reply.substr(half, 1)), "0a12");
  EXPECT_EQ(reply.substr(1, half - 1), reply.substr(half + 1));
  EXPECT_THAT(hex_encode(reply), HasSubstr("5a060a0161120162"));
  EXPECT_THAT(hex_encode(reply), HasSubstr("0a0a0a0363707512030a0134"));
}

TEST(Template, FollowsTheKubeletsOwnReservations) {
  const auto allocatable = [](const std::string& kubelet) {
    autoscaler::PoolSettings pool{
        .config = Secret("{version: v1alpha1, machine: {kubelet: " + kubelet + "}, cluster: {}}")};
    pool.pool.machine = {.cores = 2, .memory = 5 * gib, .disk = 20 * gib};
    return autoscaler::template_node({}, pool).allocatable;
  };
  const auto stated = allocatable(
      "{extraConfig: {systemReserved: {cpu: 1}, kubeReserved: {cpu: 250m, memory: 1Gi}, "
      "evictionHard: {memory.available: 25%}}}");
  EXPECT_EQ(stated.at("cpu"), "750m");
  EXPECT_EQ(stated.at("memory"), std::to_string((4864 * 3 / 4 - 1024) * 1024) + "Ki");
  EXPECT_EQ(allocatable("{extraArgs: {system-reserved: 'cpu=0.5,memory=9Gi'}}").at("cpu"), "1500m");
  EXPECT_EQ(allocatable("{extraArgs: {system-reserved: 'cpu=0.5,memory=9Gi'}}").at("memory"),
            "0Ki");
}

TEST(Secrets, HoldNoKeyOfAnyAuthorityAndNotTheOperatorsToken) {
  Rig rig;
  ASSERT_TRUE(rig.grows_to(1));
  const Value secret = rig.api().get({"v1", "Secret", "kube-system", "slipway-autoscaler"}).value();
  const std::string text = base64_decode(secret["data"]["settings.json"].text()).value();
  const Value settings = parse_json(text);
  const Value worker = settings_in(settings["pools"]["burst"]["config"].text());
  EXPECT_EQ(worker["machine"]["type"], "worker");
  const Value control_plane = settings_in(rig.world.site().find_node("home-cp-1").value().config);
  for (const Value* key :
       {&control_plane["machine"]["ca"]["key"], &control_plane["cluster"]["ca"]["key"],
        &control_plane["cluster"]["etcd"]["ca"]["key"],
        &control_plane["cluster"]["serviceAccount"]["key"]}) {
    ASSERT_THAT(key->text(), Not(IsEmpty()));
    EXPECT_THAT(text, Not(HasSubstr(key->text())));
  }
  EXPECT_THAT(split(replace_all(text, "BEGIN PRIVATE KEY", "\x01"), '\x01'), SizeIs(2))
      << "only the server's own";
  EXPECT_THAT(text, Not(HasSubstr(rig.world.environment.at("PROXMOX_VE_API_TOKEN"))));
  const std::string shown =
      rig.replicas.front().log +
      to_json(rig.api().get({"v1", "ConfigMap", "kube-system", "slipway-autoscaler"}).value());
  EXPECT_THAT(shown, Not(HasSubstr(split(settings["proxmox"]["token"].text(), '=').back())));
  EXPECT_THAT(shown, Not(HasSubstr(worker["machine"]["token"].text())));
}

TEST(StandIn, SplitsPodsEvenlyOverPoolsOfOneSizeAndShrinksThemAgain) {
  Rig rig(
      scaled_fleet("autoscale: {max: 4}}\n      twin: {autoscale: {max: 4}}\n      large: "
                   "{autoscale: {max: 4}, cores: 8",
                   "components: {proxmox-ccm: {}}"));
  rig.start_stand_in();
  rig.deploy(4);
  EXPECT_TRUE(rig.settles_at(2, "twin"));
  EXPECT_TRUE(rig.settles_at(2, "burst"));
  EXPECT_THAT(rig.vms("large"), IsEmpty());
  rig.deploy(0);
  EXPECT_TRUE(rig.until([&] { return rig.vms("twin").empty() && rig.vms().empty(); }, 15min));
}

struct Variant {
  const char* name;
  const char* pool;
  const char* cluster;
  const char* network;
  const char* proxmox;
};

class EachKindOfNode : public testing::TestWithParam<Variant> {};

TEST_P(EachKindOfNode, JoinsWithTheMintedTokenAloneAndGoesWithoutATrace) {
  const Variant& variant = GetParam();
  Rig rig(replace_all(scaled_fleet(std::string("autoscale: {max: 2}, ") + variant.pool,
                                   variant.cluster, variant.proxmox),
                      "10.9.0.0/24", std::string("10.9.0.0/24, ") + variant.network));
  const Value before = rig.world.proxmox().snapshot();
  ASSERT_TRUE(rig.grows_to(2));
  EXPECT_EQ(rig.world.proxmox().snapshot()["files"], before["files"]) << "no first-boot ISO stays";
  for (const auto& vm : rig.vms())
    EXPECT_TRUE(rig.world.site().find_node(vm.name).value().is_ready);
  EXPECT_TRUE(rig.world.plans_nothing());
  rig.delete_all();
  ASSERT_TRUE(rig.settles_at(0));
  EXPECT_EQ(rig.world.proxmox().snapshot(), before);
}

INSTANTIATE_TEST_SUITE_P(
    Provider, EachKindOfNode,
    testing::Values(
        Variant{"FromIsos", "", "talos: {boot: iso, delivery: iso}", "", ""},
        Variant{"WithDhcp", "", "", "addressing: dhcp", ""},
        Variant{
            "WithDevices",
            "firmware: uefi, disks: {scratch: {size: 8Gi}}, nics: {back: {bridge: vmbr0, vlan: 7, "
            "subnet: 10.8.0.0/24}}, pci: [{mapping: gpu}]",
            "", "", "pool: site, vmids: 500-502"}),
    [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace slipway::test
