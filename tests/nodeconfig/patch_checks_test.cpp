// What is refused offline, although it merges.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/diagnostics.hpp"
#include "tests/nodeconfig/support.hpp"

namespace slipway::nodeconfig {
namespace {

using testing::HasSubstr;
using testing::Not;

/// `talos` is more keys of the cluster's map. "" when nothing is refused.
std::string refusal(const std::string& patch, const std::string& version = "v1.14.1",
                    const std::string& talos = "", const std::string& workers = "{}") {
  try {
    check_patches(
        fleet_with(fmt::format("talos: {{version: {}, patches: [{}], {}}}\n"
                               "network: {{subnet: 10.0.0.0/24}}\n"
                               "controlPlane: {{count: 1}}\nworkers: {}",
                               version, patch, talos, workers)));
    return "";
  } catch (const InputError& error) {
    EXPECT_THAT(error.what(), AllOf(HasSubstr("fleet.yaml:"), Not(HasSubstr("hunter2"))));
    return error.what();
  }
}

std::string of_kind(const std::string& kind, const std::string& rest = "") {
  return fmt::format("{{apiVersion: v1alpha1, kind: {}, {}}}", kind, rest);
}

TEST(PatchChecks, EveryKeyAndKindMustBeOneOfTheClustersTalos) {
  const std::string link = of_kind("LinkConfig", "name: eth1, mtu: 9000");
  const std::string policies =
      "{cluster: {network: {cni: {name: flannel, flannel: {kubeNetworkPoliciesEnabled: true}}}}}";
  const struct {
    std::string patch;
    const char* version;
    const char* message;
  } cases[] = {
      {"{machine: {sysctl: {a: hunter2}}}", "v1.12.6",
       ":6:52: error: Talos v1.12.6 has no setting machine.sysctl"},
      {"{machine: {kubelet: {nodeIP: {validSubnet: [a]}}}}", "v1.10.9", "mean \"validSubnets\"?"},
      {"{machine: {network: {interfaces: [{vlans: [{vlanID: 1}]}]}}}", "v1.14.1",
       "interfaces[].vlans[].vlanID"},
      {"{machine: {registries: {mirrors: {docker.io: {endpoint: [a]}}}}}", "v1.13.9",
       "mirrors.docker.io.endpoint"},
      {"[{op: add, path: /machine/kubelet/extraArg, value: {a: hunter2}}]", "v1.12.6",
       "machine.kubelet.extraArg"},
      {of_kind("UserVolumeConfig", "name: a, provisioning: {minsize: 1GiB}"), "v1.11.6",
       "mean \"minSize\"?"},
      {of_kind("LinkConfg"), "v1.12.6", "mean \"LinkConfig\"?"},
      {of_kind("LinkConfg", "$patch: delete"), "v1.12.6", "no document kind LinkConfg"},
      {link, "v1.11.6", "it needs Talos 1.12"},
      {policies, "v1.12.6", "it needs Talos 1.13"},
  };
  for (const auto& c : cases) EXPECT_THAT(refusal(c.patch, c.version), HasSubstr(c.message));
  EXPECT_EQ(refusal(link, "v1.12.6"), "");
  EXPECT_EQ(refusal(policies, "v1.12.99"), "") << "a later patch release may have been given it";
  EXPECT_EQ(refusal(of_kind("HostnameConfig", "$patch: delete"), "v1.11.6"), "");
  EXPECT_EQ(refusal("{machine: {kubelet: {extraConfig: {any: {thing: 1}}}, sysctls: {a.b: 1}}}"),
            "");
}

TEST(PatchChecks, WhatNoLayoutCanHoldIsRefusedOffline) {
  const std::string mounts =
      "{machine: {kubelet: {extraMounts: [{source: /var/a, destination: /var/a}]}}}";
  const std::string flags = "{cluster: {proxy: {extraArgs: {v: 2}}}}";
  const struct {
    std::string patch;
    const char* version;
    const char* message;
  } cases[] = {
      {of_kind("KubeProxyConfig", "config: {metricsBindAddress: hunter2}"), "v1.13.9",
       "it needs Talos 1.14"},
      {of_kind("KubeProxyConfig", "config: {metricsBindAddress: a}") + ", " + flags, "v1.14.1",
       "KubeProxyConfig.config beside cluster.proxy.extraArgs.v"},
      {of_kind("KubeAuthenticationConfig", "configuration: {jwt: [a]}") +
           ", {cluster: {apiServer: {extraArgs: {oidc-client-id: a}}}}",
       "v1.14.1", "beside cluster.apiServer.extraArgs.oidc-client-id"},
      {of_kind("KubeFlannelCNIConfig", "kubeNetworkPoliciesEnabled: true"), "v1.12.6",
       "it needs Talos 1.13"},
      {of_kind("ResolverConfig", "nameservers: [{address: 1.1.1.1, protocol: DoT}]"), "v1.13.9",
       "it needs Talos 1.14"},
      {of_kind("KubeProxyConfig", "$patch: delete"), "v1.14.1", "`enabled: false`"},
      {of_kind("KubeAuthorizerConfig", "name: rbac, $patch: delete"), "v1.14.1",
       "RBAC authorizers"},
      {of_kind("KubeAdmissionControlConfig", "name: podsecurity, $patch: delete"), "v1.12.6",
       "it has KubeAdmissionControlConfig/PodSecurity"},
      {of_kind("KubeletConfig", "image: hunter2"), "v1.14.1", "cannot change KubeletConfig.image"},
      {of_kind("KubeClusterConfig", "endpoint: 'https://a:6443'"), "v1.12.6",
       "set network.endpoint"},
      {of_kind("UnattendedInstallConfig", "provisioning: {diskSelector: {match: 'true'}}"),
       "v1.14.1", "by slot"},
      {of_kind("KubeEtcdEncryptionConfig", "config: {resources: [{resources: [configmaps]}]}"),
       "v1.14.1", "keeps the cluster's secrets"},
      {of_kind("KubeNodeConfig", "nodeIP: {validSubnets: [10.9.9.0/24]}"), "v1.14.1",
       "KubeNodeConfig.nodeIP.validSubnets holds none"},
  };
  for (const auto& c : cases)
    EXPECT_THAT(refusal(c.patch, c.version), HasSubstr(c.message)) << c.patch;
  EXPECT_EQ(refusal(mounts + ", " + flags), "");
  EXPECT_THAT(
      refusal(of_kind("KubeCoreDNSConfig", "enabled: false"), "v1.14.1", "", "{w: {count: 1}}"),
      HasSubstr("on a worker"));
  EXPECT_EQ(
      refusal(of_kind("KubeFlannelCNIConfig", "$patch: delete"), "v1.14.1", "", "{w: {count: 1}}"),
      "");
}

TEST(PatchChecks, AFlagOrGateThatTheClustersKubernetesLacksIsRefused) {
  // These Talos run Kubernetes 1.33 and 1.35 by default.
  for (const auto& [patch, message] :
       {std::pair<std::string, std::string>(
            "{machine: {kubelet: {extraArgs: {pod-infra-container-image: a}}}}",
            "1.35 removed its flag pod-infra-container-image"),
        {"{cluster: {apiServer: {extraArgs: {feature-gates: 'A=true,PodIndexLabel=true'}}}}",
         "1.35 removed the feature gate PodIndexLabel"},
        {of_kind("KubeletConfig", "config: {featureGates: {NodeSwap: false}}"),
         "1.34 locked the feature gate NodeSwap to true"}}) {
    EXPECT_THAT(refusal(patch, "v1.12.6"), HasSubstr(message));
    EXPECT_EQ(refusal(patch, "v1.10.9"), "");
  }
  EXPECT_EQ(refusal("{machine: {kubelet: {extraConfig: {featureGates: {NodeSwap: true}}}}}"), "");
}

TEST(PatchChecks, LeftoversOfOtherToolsAreRefusedButAFilesVariablesAreItsOwn) {
  for (const char* patch :
       {"{machine: {nodeLabels: {a: 'x${hunter2}'}}}", "{machine: {sysctls: {'${KEY}': 1}}}",
        "{machine: {certSANs: ['${HOST:-a}']}}",
        "[{op: add, path: /machine/certSANs/-, value: '${HOST}'}]"}) {
    EXPECT_THAT(refusal(patch), HasSubstr("substitutes none")) << patch;
  }
  for (const char* patch :
       {"{machine: {nodeLabels: {a: {$$patch: delete}}}}", "{machine: {pods: {$$patch: delete}}}"})
    EXPECT_THAT(refusal(patch), HasSubstr("write `$patch`")) << patch;
  for (const char* patch :
       {"{machine: {files: [{path: /var/a, op: create, content: 'echo ${HOME}'}]}}",
        "{cluster: {inlineManifests: [{name: a, contents: '${B}'}]}}",
        "[{op: add, path: /machine/pods, value: [{spec: {a: '${B}'}}]}]",
        "{machine: {env: {A: '${', B: '${}', C: '$D'}}}"}) {
    EXPECT_EQ(refusal(patch), "") << patch;
  }
}

TEST(PatchChecks, ASubnetIsRefusedOnlyIfTheNodeCanHaveNoAddressInIt) {
  const auto kubelet = [](const std::string& subnets) {
    return "{machine: {kubelet: {nodeIP: {validSubnets: [" + subnets + "]}}}}";
  };
  const std::string foreign = kubelet("10.9.9.0/24");
  for (const std::string& patch :
       {foreign, kubelet("10.9.9.0/24, '!10.9.9.1'"),
        std::string("{cluster: {etcd: {advertisedSubnets: [10.9.9.0/24]}}}")}) {
    EXPECT_THAT(refusal(patch), HasSubstr("holds none of the node's addresses")) << patch;
  }
  for (const std::string& patch :
       {kubelet("10.0.0.0/8"), kubelet("10.9.9.0/24, 10.0.0.0/24"), kubelet("'fd00::/8'"),
        foreign +
            ", {machine: {network: {interfaces: [{interface: eth1, addresses: [10.9.9.5/24]}]}}}",
        foreign + ", " + of_kind("LinkConfig", "name: eth1, addresses: [address: 10.9.9.5/24]"),
        foreign + ", " + of_kind("DHCPv4Config", "name: eth1")}) {
    EXPECT_EQ(refusal(patch), "") << patch;
  }
  EXPECT_EQ(refusal(kubelet("100.64.0.0/10") + ", " +
                        of_kind("ExtensionServiceConfig", "name: tailscale"),
                    "v1.14.1", "extensions: [tailscale]"),
            "");
}

TEST(PatchChecks, AnExtensionThatWaitsForAConfigMustHaveOne) {
  const std::string extensions = "extensions: [multipath-tools]";
  EXPECT_THAT(refusal("", "v1.12.6", extensions), HasSubstr("`name: multipathd`"));
  EXPECT_EQ(refusal(of_kind("ExtensionServiceConfig", "name: multipathd"), "v1.12.6", extensions),
            "");
}

}  // namespace
}  // namespace slipway::nodeconfig
