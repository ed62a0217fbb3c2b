#include "nodeconfig/talos/moved_settings.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::nodeconfig {
namespace {

struct Moved {
  const char* kind;
  /// The field of the main document that has the setting.
  const char* field;
  /// The patch that does what deleting the document does, if there is one.
  const char* removal = nullptr;
  /// The field beside which Talos refuses the document, if that is another.
  const char* rival = nullptr;
};

constexpr Moved moved_settings[] = {
    {"CRIBaseRuntimeSpecConfig", "machine.baseRuntimeSpecOverrides"},
    {"DiscoveryIdentityConfig", "cluster.id"},
    {"DiscoveryServiceConfig", "cluster.discovery", "cluster: {discovery: {enabled: false}}"},
    {"ImageCacheConfig", "machine.features.imageCache"},
    {"KubeAPIServerCAConfig", "cluster.ca"},
    {"KubeAPIServerConfig", "cluster.apiServer"},
    {"KubeAdmissionControlConfig", "cluster.apiServer.admissionControl",
     "cluster: {apiServer: {admissionControl: [{name: PodSecurity, $patch: delete}]}}"},
    {"KubeAggregatorCAConfig", "cluster.aggregatorCA"},
    {"KubeAuditPolicyConfig", "cluster.apiServer.auditPolicy"},
    {"KubeAuthorizerConfig", "cluster.apiServer.authorizationConfig", nullptr,
     "cluster.apiServer.admissionControl"},
    {"KubeClusterConfig", "cluster.controlPlane"},
    {"KubeControllerManagerConfig", "cluster.controllerManager"},
    {"KubeCoreDNSConfig", "cluster.coreDNS", "cluster: {coreDNS: {disabled: true}}"},
    {"KubeCredentialProviderConfig", "machine.kubelet.credentialProviderConfig", nullptr,
     "machine.kubelet"},
    {"KubeEtcdEncryptionConfig", "cluster.secretboxEncryptionSecret"},
    {"KubeFlannelCNIConfig", "cluster.network.cni", "cluster: {network: {cni: {name: none}}}",
     "cluster.network"},
    {"KubeNetworkConfig", "cluster.network"},
    {"KubeNodeConfig", "machine.nodeLabels"},
    {"KubePrismConfig", "machine.features.kubePrism",
     "machine: {features: {kubePrism: {enabled: false}}}"},
    {"KubeProxyConfig", "cluster.proxy", "cluster: {proxy: {disabled: true}}"},
    {"KubeSchedulerConfig", "cluster.scheduler"},
    {"KubeServiceAccountConfig", "cluster.serviceAccount"},
    {"KubeTalosAPIAccessConfig", "machine.features.kubernetesTalosAPIAccess"},
    {"KubeletConfig", "machine.kubelet"},
    {"UnattendedInstallConfig", "machine.install"},
};

bool is_for_control_planes(const std::string& kind) {
  return is_one_of(kind,
                   {"KubeAPIServerConfig", "KubeAdmissionControlConfig", "KubeAggregatorCAConfig",
                    "KubeAuditPolicyConfig", "KubeAuthenticationConfig", "KubeAuthorizerConfig",
                    "KubeControllerManagerConfig", "KubeCoreDNSConfig", "KubeEtcdEncryptionConfig",
                    "KubeFlannelCNIConfig", "KubeProxyConfig", "KubeSchedulerConfig",
                    "KubeServiceAccountConfig", "KubeTalosAPIAccessConfig"});
}

const Moved* find_moved(const std::string& kind) {
  const auto* found = std::ranges::find(moved_settings, kind, &Moved::kind);
  return found == std::end(moved_settings) ? nullptr : found;
}

/// The field of the main document beside which Talos refuses the document, or "".
std::string rival_of(const Value& document) {
  if (document["kind"] == "ResolverConfig" && !document["hostDNS"].empty())
    return "machine.features.hostDNS";
  const Moved* moved = find_moved(document["kind"].text());
  if (moved == nullptr) return {};
  return moved->rival != nullptr ? moved->rival : moved->field;
}

}  // namespace

std::optional<std::string> older_form_of(const std::string& kind) {
  const Moved* moved = find_moved(kind);
  if (moved == nullptr) return std::nullopt;
  return fmt::format("slipway keeps that setting in {}; patch it there", moved->field);
}

void check_deletions(const MachineConfig& config, const fleet::Patch& patch) {
  for (const Value& document : patch.documents) {
    const Moved* moved = find_moved(document["kind"].text());
    if (moved == nullptr || !document.contains("$patch") || config.find(moved->kind) != nullptr)
      continue;
    refuse_patch(patch, document.mark(),
                 fmt::format("the config has no {}, so deleting it would do nothing", moved->kind),
                 moved->removal != nullptr ? fmt::format("write `{}`", moved->removal)
                                           : *older_form_of(moved->kind));
  }
}

void check_documents(const MachineConfig& config, const std::vector<fleet::Patch>& patches) {
  const bool is_worker = config.main["machine"]["type"] == "worker";
  for (const fleet::Patch& patch : patches) {
    for (const Value& document : patch.documents) {
      const std::string& kind = document["kind"].text();
      if (document.contains("$patch") || config.find(kind) == nullptr) continue;
      const std::string rival = rival_of(document);
      if (!rival.empty() && !value_at(config.main, rival).is_null()) {
        refuse_patch(patch, document.mark(),
                     fmt::format("Talos refuses this {} beside {}", kind, rival),
                     older_form_of(kind).value_or("patch " + rival + " instead"));
      }
      if (is_worker && is_for_control_planes(kind)) {
        refuse_patch(patch, document.mark(), fmt::format("Talos refuses a {} on a worker", kind),
                     "move the patch to controlPlane.talos.patches");
      }
    }
  }
}

bool has_document_layout(const MachineConfig& config) {
  return std::ranges::any_of(std::array{"KubeAPIServerCAConfig", "KubeClusterConfig",
                                        "KubeNetworkConfig", "KubeNodeConfig", "KubeletConfig"},
                             [&](const char* kind) { return config.find(kind) != nullptr; });
}

}  // namespace slipway::nodeconfig
