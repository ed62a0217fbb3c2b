// Talos 1.14's two layouts, judged by its own loader and patcher.

#include <algorithm>
#include <random>
#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "nodeconfig/talos/diff.hpp"
#include "tests/nodeconfig/judges.hpp"
#include "tests/nodeconfig/support.hpp"

namespace slipway::nodeconfig {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

MachineConfig laid_out(const std::string& talos, const std::vector<std::string>& patches,
                       const std::string& node = "c-cp-1") {
  return config_of(
      fleet_with(fmt::format("kubernetes: v1.33.6\ntalos: {{{}, patches: [{}]}}\nnetwork: "
                             "{{subnet: 10.0.0.0/24, searchDomain: lan}}\n"
                             "controlPlane: {{count: 1, schedulable: false}}\n{}",
                             talos, join(patches, ", "),
                             node == "c-w-1" ? "workers: {w: {count: 1}}" : "")),
      node);
}

const std::string in_documents = "version: v1.14.1";
const std::string in_main = "version: v1.14.1, contract: 1.13";

/// Each setting as Talos 1.14's controllers get it, but for the accessors of the main document's
/// own fields.
std::set<std::string> meaning_of(const std::string& text) {
  std::set<std::string> lines;
  for (const std::string& line :
       split(trim(ask_judge(judged_releases().back(), {"meaning"}, {text})), '\n')) {
    if (!line.starts_with("Machine.Install") && !line.starts_with("Machine.Features") &&
        !line.starts_with("Cluster."))
      lines.insert(line);
  }
  return lines;
}

std::vector<std::string> differences(const std::string& before, const std::string& after) {
  const std::set<std::string> one = meaning_of(before);
  const std::set<std::string> other = meaning_of(after);
  std::vector<std::string> found;
  for (const std::string& line : one) {
    if (!other.contains(line)) found.push_back("- " + line);
  }
  for (const std::string& line : other) {
    if (!one.contains(line)) found.push_back("+ " + line);
  }
  return found;
}

struct SamePatch {
  const char* fields;
  const char* kind;
  const char* keys;

  [[nodiscard]] std::string as_fields() const { return fmt::format("{{{}}}", fields); }
  [[nodiscard]] std::string as_document() const {
    return fmt::format("{{apiVersion: v1alpha1, kind: {}, {}}}", kind, keys);
  }
};

constexpr SamePatch same_patches[] = {
    {"cluster: {network: {cni: {name: none}}}", "KubeFlannelCNIConfig", "$patch: delete"},
    {"cluster: {network: {dnsDomain: k.lan}}", "KubeNetworkConfig", "dnsDomain: k.lan"},
    {"cluster: {proxy: {disabled: true}}", "KubeProxyConfig", "enabled: false"},
    {"cluster: {proxy: {mode: ipvs}}", "KubeProxyConfig", "mode: ipvs"},
    {"cluster: {coreDNS: {disabled: true}}", "KubeCoreDNSConfig", "enabled: false"},
    {"cluster: {discovery: {enabled: false}}", "DiscoveryServiceConfig",
     "name: default, $patch: delete"},
    {"cluster: {allowSchedulingOnControlPlanes: true}", "KubeNodeConfig",
     "taints: {node-role.kubernetes.io/control-plane: {$patch: delete}}, labels: "
     "{node.kubernetes.io/exclude-from-external-load-balancers: {$patch: delete}}"},
    {"machine: {nodeLabels: {env: prod}, nodeTaints: {a: 'b:NoExecute'}, nodeAnnotations: {c: d}}",
     "KubeNodeConfig", "labels: {env: prod}, taints: {a: 'b:NoExecute'}, annotations: {c: d}"},
    {"machine: {kubelet: {registerWithFQDN: true}}", "KubeNodeConfig", "registerWithFQDN: true"},
    {"machine: {kubelet: {extraConfig: {maxPods: 200}, extraArgs: {v: '2'}, clusterDNS: "
     "[10.96.0.9]}}",
     "KubeletConfig", "config: {maxPods: 200}, extraArgs: {v: '2'}, clusterDNS: [10.96.0.9]"},
    {"machine: {kubelet: {credentialProviderConfig: {providers: [{name: a}]}}}",
     "KubeCredentialProviderConfig", "configuration: {providers: [{name: a}]}"},
    {"cluster: {apiServer: {certSANs: [a.lan], env: {A: b}, extraArgs: {v: '2'}, resources: "
     "{requests: {cpu: '1'}}}}",
     "KubeAPIServerConfig",
     "certExtraSANs: [a.lan], env: {A: b}, extraArgs: {v: '2'}, resources: {requests: {cpu: '1'}}"},
    {"cluster: {apiServer: {admissionControl: [{name: PodSecurity, configuration: {exemptions: "
     "{namespaces: [a]}}}]}}",
     "KubeAdmissionControlConfig",
     "name: PodSecurity, configuration: {exemptions: {namespaces: [a]}}"},
    {"cluster: {apiServer: {auditPolicy: {kind: Policy, rules: [{level: None}]}}}",
     "KubeAuditPolicyConfig", "configuration: {kind: Policy, rules: [{level: None}]}"},
    {"cluster: {apiServer: {authorizationConfig: [{name: node, type: Node}, {name: rbac, type: "
     "RBAC}, {name: a, type: Webhook, webhook: {timeout: 3s}}]}}",
     "KubeAuthorizerConfig", "name: a, type: Webhook, webhook: {timeout: 3s}"},
    {"cluster: {controllerManager: {extraArgs: {bind-address: 0.0.0.0}}}",
     "KubeControllerManagerConfig", "extraArgs: {bind-address: 0.0.0.0}"},
    {"cluster: {scheduler: {config: {parallelism: 4}}}, machine: {controlPlane: {scheduler: "
     "{disabled: true}}}",
     "KubeSchedulerConfig", "config: {parallelism: 4}, enabled: false"},
    {"machine: {features: {kubePrism: {port: 7446}}}", "KubePrismConfig", "port: 7446"},
    {"machine: {features: {hostDNS: {forwardKubeDNSToHost: false}}}", "ResolverConfig",
     "hostDNS: {forwardKubeDNSToHost: false}"},
    {"machine: {features: {kubernetesTalosAPIAccess: {enabled: true, allowedRoles: ['os:reader'], "
     "allowedKubernetesNamespaces: [a]}}}",
     "KubeTalosAPIAccessConfig", "allowedRoles: ['os:reader'], allowedKubernetesNamespaces: [a]"},
    {"machine: {features: {imageCache: {localEnabled: true}}}", "ImageCacheConfig",
     "local: {enabled: true}"},
    {"machine: {baseRuntimeSpecOverrides: {process: {rlimits: []}}}", "CRIBaseRuntimeSpecConfig",
     "overrides: {process: {rlimits: []}}"},
};

TEST(Layout, APatchMeansToTalosWhatItsOwnPatcherMakesOfItInEitherLayout) {
  const Version newest = judged_releases().back();
  for (const SamePatch& patch : same_patches) {
    for (const auto& [talos, native] :
         {std::pair(in_documents, patch.as_document()), {in_main, patch.as_fields()}}) {
      const std::string plain = laid_out(talos, {}).text().reveal();
      const std::string theirs = ask_judge(newest, {"patch"}, {plain, to_yaml(parse_yaml(native))});
      ASSERT_THAT(differences(plain, theirs), Not(IsEmpty())) << native;
      for (const std::string& written : {patch.as_fields(), patch.as_document()}) {
        const MachineConfig ours = laid_out(talos, {written});
        EXPECT_EQ(verdict(newest, ours), "") << written;
        std::vector<std::string> found = differences(theirs, ours.text().reveal());
        // slipway also lets load balancers onto a control plane that takes workloads.
        if (contains(patch.fields, "allowScheduling"))
          std::erase_if(found, [](const std::string& line) { return contains(line, "Labels = "); });
        EXPECT_THAT(found, IsEmpty()) << written << " with " << talos;
      }
    }
  }
}

TEST(Layout, OlderMinorsTakeTheDocumentsAsTheirOwnFields) {
  for (const Version& release : judged_releases()) {
    if (release.minor >= 14) continue;
    for (const SamePatch& patch : same_patches) {
      const std::string talos = "version: " + release.str();
      if (patch.kind == std::string_view("ResolverConfig") && release.minor < 12) continue;
      const MachineConfig ours = laid_out(talos, {patch.as_document()});
      EXPECT_EQ(verdict(release, ours), "") << patch.as_document() << " on " << talos;
      EXPECT_THAT(diff_configs(laid_out(talos, {}), ours, release), Not(IsEmpty())) << patch.kind;
      EXPECT_THAT(ours.text().reveal(), Not(HasSubstr("kind: Kube")));
    }
  }
}

TEST(Layout, TheMoveChangesForTalosOnlyWhatTheContractDoes) {
  const std::vector<std::string> of_the_contract = {"FilesystemTrimConfig",
                                                    "SecurityProfileConfig",
                                                    "UnattendedInstallConfig",
                                                    "DiscoveryServiceConfigs[0].Name",
                                                    "K8sAuthenticationConfig",
                                                    "K8sAuthorizerConfigs",
                                                    "K8sAPIServerConfig.ExtraVolumes",
                                                    "K8sAPIServerConfig.InjectDefaultAuthorizers",
                                                    "K8sAPIServerConfig.StartupProbesEnabled",
                                                    "K8sAPIServerConfig.UseAuthenticationConfig",
                                                    "K8sProxyConfig.UseConfigFile",
                                                    "K8sEtcdEncryptionConfig"};
  for (const char* node : {"c-cp-1", "c-w-1"}) {
    std::vector<std::string> found = differences(laid_out(in_main, {}, node).text().reveal(),
                                                 laid_out(in_documents, {}, node).text().reveal());
    std::erase_if(found, [&](const std::string& line) {
      return std::ranges::any_of(
                 of_the_contract,
                 [&](const std::string& start) { return line.substr(2).starts_with(start); }) ||
             // Only control planes install it.
             (node == std::string_view("c-w-1") && contains(line, "K8sFlannelCNIConfig"));
    });
    EXPECT_THAT(found, IsEmpty()) << node;
  }
}

TEST(Layout, WhatOnlyOneLayoutHasKeepsItsGroupThere) {
  const MachineConfig mounts = laid_out(
      in_documents, {"{machine: {kubelet: {extraMounts: [{source: /var/a, destination: /var/a}]}}}",
                     "{cluster: {apiServer: {extraArgs: {oidc-client-id: a}}, network: {cni: "
                     "{name: custom, urls: ['https://a.lan/b']}}}}"});
  const MachineConfig probes = laid_out(
      in_main, {"{apiVersion: v1alpha1, kind: KubeAPIServerConfig, startupProbes: false}",
                "{apiVersion: v1alpha1, kind: KubeFlannelCNIConfig, backendType: wireguard}"});
  for (const MachineConfig& config : {mounts, probes})
    EXPECT_EQ(verdict(judged_releases().back(), config), "");
  EXPECT_THAT(meaning_of(mounts.text().reveal()),
              testing::IsSupersetOf({HasSubstr("ExtraMounts = "), HasSubstr("oidc-client-id"),
                                     HasSubstr("https://a.lan/b")}));
  EXPECT_THAT(mounts.text().reveal(),
              AllOf(HasSubstr("kind: KubeNodeConfig"), Not(HasSubstr("kind: KubeletConfig"))));
  EXPECT_THAT(meaning_of(probes.text().reveal()),
              testing::Contains(R"(K8sFlannelCNIConfig.BackendType = "wireguard")"));
  EXPECT_THAT(probes.text().reveal(),
              AllOf(HasSubstr("startupProbes: false"), Not(HasSubstr("kind: KubeletConfig"))));
}

TEST(Layout, AnyMixOfPatchesReadsBackAsItWasWrittenAndTalosTakesIt) {
  std::mt19937 random(14);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 40; ++round) {
    std::vector<std::string> patches;
    for (const SamePatch& patch : same_patches) {
      if (random() % 4 == 0)
        patches.push_back(random() % 2 == 0 ? patch.as_fields() : patch.as_document());
    }
    std::ranges::shuffle(patches, random);
    const MachineConfig config = laid_out(round % 2 == 0 ? in_documents : in_main, patches);
    EXPECT_THAT(mapped(diff_configs(MachineConfig::parse(config.text()), config, {1, 14, 1}),
                       &FieldChange::str),
                IsEmpty())
        << join(patches, "\n");
    EXPECT_EQ(verdict(judged_releases().back(), config), "") << join(patches, "\n");
  }
}

TEST(Layout, APlanNamesTheMoveInOneLineAndAFieldWhereItIsWritten) {
  const auto changes = mapped(
      diff_configs(laid_out(in_main, {}),
                   laid_out(in_documents, {"{machine: {kubelet: {extraConfig: {maxPods: 9}}}}"}),
                   {1, 14, 1}),
      &FieldChange::str);
  EXPECT_THAT(changes, testing::UnorderedElementsAre(
                           testing::StartsWith("documents: (none) -> DiscoveryServiceConfig, "),
                           "KubeletConfig.config.maxPods: (none) -> 9",
                           "cluster.coreDNS.disabled: (none) -> false",
                           "FilesystemTrimConfig.interval: (none) -> 168h0m0s",
                           "SecurityProfileConfig.workloadIsolation: (none) -> true",
                           "VolumeConfig/EPHEMERAL.mount.secure: (none) -> true"));
}

}  // namespace

}  // namespace slipway::nodeconfig
