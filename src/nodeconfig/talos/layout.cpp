#include "nodeconfig/talos/layout.hpp"

#include "base/encoding.hpp"
#include "nodeconfig/talos/config_schema.hpp"
#include "nodeconfig/talos/layout_shapes.hpp"

namespace slipway::nodeconfig {
namespace {

struct MovedField {
  enum class Form { same, negated, base64 };

  /// Its document_name().
  const char* document;
  const char* key;
  const char* field;
  Form form = Form::same;
};

using enum MovedField::Form;

constexpr MovedField moved_fields[] = {
    {"CRIBaseRuntimeSpecConfig", "overrides", "machine.baseRuntimeSpecOverrides"},
    {"DiscoveryIdentityConfig", "clusterID", "cluster.id"},
    {"DiscoveryIdentityConfig", "clusterSecret", "cluster.secret"},
    {"ImageCacheConfig", "local.enabled", "machine.features.imageCache.localEnabled"},
    {"KubeAPIServerCAConfig", "issuingCA.cert", "cluster.ca.crt", base64},
    {"KubeAPIServerCAConfig", "issuingCA.key", "cluster.ca.key", base64},
    {"KubeAPIServerConfig", "image", "cluster.apiServer.image"},
    {"KubeAPIServerConfig", "apiPort", "cluster.controlPlane.localAPIServerPort"},
    {"KubeAPIServerConfig", "certExtraSANs", "cluster.apiServer.certSANs"},
    {"KubeAPIServerConfig", "env", "cluster.apiServer.env"},
    {"KubeAPIServerConfig", "extraArgs", "cluster.apiServer.extraArgs"},
    {"KubeAPIServerConfig", "resources", "cluster.apiServer.resources"},
    {"KubeAggregatorCAConfig", "issuingCA.cert", "cluster.aggregatorCA.crt", base64},
    {"KubeAggregatorCAConfig", "issuingCA.key", "cluster.aggregatorCA.key", base64},
    {"KubeClusterConfig", "clusterName", "cluster.clusterName"},
    {"KubeClusterConfig", "endpoint", "cluster.controlPlane.endpoint"},
    {"KubeControllerManagerConfig", "image", "cluster.controllerManager.image"},
    {"KubeControllerManagerConfig", "enabled", "machine.controlPlane.controllerManager.disabled",
     negated},
    {"KubeControllerManagerConfig", "env", "cluster.controllerManager.env"},
    {"KubeControllerManagerConfig", "extraArgs", "cluster.controllerManager.extraArgs"},
    {"KubeControllerManagerConfig", "resources", "cluster.controllerManager.resources"},
    {"KubeCoreDNSConfig", "enabled", "cluster.coreDNS.disabled", negated},
    {"KubeCoreDNSConfig", "image", "cluster.coreDNS.image"},
    {"KubeNetworkConfig", "dnsDomain", "cluster.network.dnsDomain"},
    {"KubeNetworkConfig", "podSubnets", "cluster.network.podSubnets"},
    {"KubeNetworkConfig", "serviceSubnets", "cluster.network.serviceSubnets"},
    {"KubeNodeConfig", "annotations", "machine.nodeAnnotations"},
    {"KubeNodeConfig", "labels", "machine.nodeLabels"},
    {"KubeNodeConfig", "nodeIP", "machine.kubelet.nodeIP"},
    {"KubeNodeConfig", "registerWithFQDN", "machine.kubelet.registerWithFQDN"},
    {"KubeNodeConfig", "skipNodeRegistration", "machine.kubelet.skipNodeRegistration"},
    {"KubeNodeConfig", "taints", "machine.nodeTaints"},
    {"KubePrismConfig", "port", "machine.features.kubePrism.port"},
    {"KubeProxyConfig", "image", "cluster.proxy.image"},
    {"KubeProxyConfig", "enabled", "cluster.proxy.disabled", negated},
    {"KubeProxyConfig", "extraArgs", "cluster.proxy.extraArgs"},
    {"KubeProxyConfig", "mode", "cluster.proxy.mode"},
    {"KubeSchedulerConfig", "image", "cluster.scheduler.image"},
    {"KubeSchedulerConfig", "config", "cluster.scheduler.config"},
    {"KubeSchedulerConfig", "enabled", "machine.controlPlane.scheduler.disabled", negated},
    {"KubeSchedulerConfig", "env", "cluster.scheduler.env"},
    {"KubeSchedulerConfig", "extraArgs", "cluster.scheduler.extraArgs"},
    {"KubeSchedulerConfig", "resources", "cluster.scheduler.resources"},
    {"KubeServiceAccountConfig", "issuer.privateKey", "cluster.serviceAccount.key", base64},
    {"KubeTalosAPIAccessConfig", "allowedKubernetesNamespaces",
     "machine.features.kubernetesTalosAPIAccess.allowedKubernetesNamespaces"},
    {"KubeTalosAPIAccessConfig", "allowedRoles",
     "machine.features.kubernetesTalosAPIAccess.allowedRoles"},
    {"KubeletConfig", "image", "machine.kubelet.image"},
    {"KubeletConfig", "clusterDNS", "machine.kubelet.clusterDNS"},
    {"KubeletConfig", "config", "machine.kubelet.extraConfig"},
    {"KubeletConfig", "defaultRuntimeSeccompProfileEnabled",
     "machine.kubelet.defaultRuntimeSeccompProfileEnabled"},
    {"KubeletConfig", "extraArgs", "machine.kubelet.extraArgs"},
    {"UnattendedInstallConfig", "installer.image", "machine.install.image"},
    {"UnattendedInstallConfig", "provisioning.wipe", "machine.install.wipe"},
};

Value opposite_of(const Value& flag) { return !is_switched_on(flag); }

bool says_something(const Value& value) { return value.is_scalar() || !value.empty(); }

}  // namespace

MachineConfig gathered(MachineConfig config) {
  if (config.main.is_null()) return config;
  for (const auto& [name, key, field, form] : moved_fields) {
    Value* document = config.named(name);
    Value value = document != nullptr ? take_at(*document, key) : Value();
    if (!says_something(value)) continue;
    if (form == base64) value = base64_encode(value.text());
    place_at(config.main, field) = form == negated ? opposite_of(value) : std::move(value);
  }
  gather_reshaped(config);
  return config;
}

MachineConfig spread(MachineConfig config) {
  spread_reshaped(config);
  for (const auto& [name, key, field, form] : moved_fields) {
    Value* document = config.named(name);
    Value value = document != nullptr ? take_at(config.main, field) : Value();
    if (!says_something(value)) continue;
    if (form == base64) value = base64_decode(value.text()).value_or("");
    place_at(*document, key) = form == negated ? opposite_of(value) : std::move(value);
  }
  return config;
}

std::string moved_path(const std::string& field,
                       const std::function<bool(const std::string&)>& has_kind) {
  for (const MovedField& moved : moved_fields) {
    if (moved.form != negated && is_under(field, {moved.field}) && has_kind(moved.document))
      return child_path(moved.document, moved.key) +
             field.substr(std::string_view(moved.field).size());
  }
  return {};
}

}  // namespace slipway::nodeconfig
