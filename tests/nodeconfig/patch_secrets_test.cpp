#include <gmock/gmock.h>

#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "nodeconfig/talos/diff.hpp"
#include "tests/nodeconfig/support.hpp"

namespace slipway::nodeconfig {
namespace {

using testing::HasSubstr;
using testing::Not;

fleet::Fleet with_patches(const std::string& patches) {
  return fleet_with("talos: {patches: [" + patches +
                    "]}\nnetwork: {subnet: 10.0.0.0/24}\ncontrolPlane: {count: 1}");
}

TEST(PatchSecrets, AReferenceStandsWhereTalosTakesTextAndAMapElsewhereStaysAMap) {
  const fleet::Fleet fleet = with_patches(
      "{machine: {nodeLabels: {env: prod}, env: {file: x, PROXY: {env: A}}, certSANs: [{env: B}], "
      "pods: [{metadata: {labels: {env: prod}}}]}},"
      "{apiVersion: v1alpha1, kind: ExtensionServiceConfig, name: t, environment: [X=1, "
      "TS_AUTHKEY: {env: C}]},"
      "{apiVersion: v1alpha1, kind: KubeNodeConfig, annotations: {env: prod}},"
      "[{op: add, path: /machine/certSANs/-, value: {env: D}}, {op: add, path: /machine/sysctls, "
      "value: {env: prod}}]");
  EXPECT_THAT(mapped(fleet.clusters[0].patch_secrets(), &fleet::SecretRef::name),
              testing::ElementsAre("A", "B", "C", "D"));
  const MachineConfig config = config_of(fleet, "c-cp-1");
  const Value& machine = config.main["machine"];
  EXPECT_EQ(machine["env"], Value::map({{"file", "x"}, {"PROXY", "hunter2-A"}}));
  EXPECT_EQ(machine["certSANs"], Value::list({"hunter2-B", "hunter2-D"}));
  EXPECT_EQ((*config.find("ExtensionServiceConfig"))["environment"],
            Value::list({"X=1", "TS_AUTHKEY=hunter2-C"}));
  for (const Value& map : {machine["nodeLabels"], machine["nodeAnnotations"], machine["sysctls"],
                           machine["pods"][0]["metadata"]["labels"]})
    EXPECT_EQ(map["env"], "prod");
}

TEST(PatchSecrets, AValueStaysMaskedAfterItsReferenceHasLeftTheFile) {
  const auto logging_to = [](const std::string& endpoint) {
    return config_of(
        with_patches("{machine: {logging: {destinations: [{endpoint: " + endpoint + "}]}}}"),
        "c-cp-1");
  };
  const MachineConfig on_node = MachineConfig::parse(logging_to("{env: A}").text());
  for (const MachineConfig& wanted :
       {logging_to("{env: B}"), logging_to("'tcp://a:1'"), config_of(with_patches(""), "c-cp-1")}) {
    const auto changes = diff_configs(on_node, wanted, {1, 14, 1});
    ASSERT_EQ(changes.size(), 1U);
    EXPECT_THAT(changes[0].str(),
                AllOf(HasSubstr("endpoint: (secret) -> "), Not(HasSubstr("hunter2"))));
  }
}

TEST(PatchSecrets, ABadReferenceAndOneToTheHypervisorsTokenAreRefusedOffline) {
  for (const auto& [reference, message] :
       {std::pair("{env: 'hunter2 x'}", "this reference's env is not"),
        {"{openbao: 'a/b#c'}", "secrets.openbao"},
        {"{env: PROXMOX_VE_API_TOKEN}", "opens the hypervisor"}}) {
    const std::string patch = std::string("{machine: {env: {A: ") + reference + "}}}";
    EXPECT_THAT([&] { with_patches(patch); }, testing::ThrowsMessage<InputError>(AllOf(
                                                  HasSubstr(message), Not(HasSubstr("hunter2")))));
  }
}

}  // namespace

}  // namespace slipway::nodeconfig
