#include "nodeconfig/talos/config_schema.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace slipway::nodeconfig {
namespace {

bool is_any(const SchemaPath& path, std::initializer_list<std::string_view> paths) {
  return std::ranges::find(paths, path) != paths.end();
}

}  // namespace

bool is_under(std::string_view path, std::initializer_list<std::string_view> roots) {
  return std::ranges::any_of(roots, [&](std::string_view root) {
    return path.starts_with(root) &&
           (path.size() == root.size() || contains("./[", path.substr(root.size(), 1)));
  });
}

SchemaPath child_path(const SchemaPath& parent, std::string_view key) {
  return (parent.empty() ? "" : parent + ".") + std::string(key);
}

bool is_replaced_whole(const SchemaPath& path) {
  return is_any(path, {"machine.ca",
                       "cluster.ca",
                       "cluster.aggregatorCA",
                       "cluster.etcd.ca",
                       "cluster.network.podSubnets",
                       "cluster.network.serviceSubnets",
                       "cluster.apiServer.auditPolicy",
                       "NetworkRuleConfig.ingress",
                       "NetworkRuleConfig.portSelector.ports",
                       "ImageVerificationConfig.rules[]",
                       "BGPInstanceConfig.advertise",
                       "BGPInstanceConfig.importRoutes",
                       "BGPInstanceConfig.neighbors",
                       "CRIBaseRuntimeSpecConfig.overrides",
                       "KubeAuditPolicyConfig.configuration",
                       "KubeAuthenticationConfig.configuration",
                       "KubeCredentialProviderConfig.configuration",
                       "KubeNetworkConfig.podSubnets",
                       "KubeNetworkConfig.serviceSubnets",
                       "KubeStaticPodConfig.pod"});
}

std::vector<std::string> item_keys(const SchemaPath& path) {
  if (path == "machine.network.interfaces") return {"interface", "deviceSelector"};
  if (path == "machine.network.interfaces[].vlans") return {"vlanId"};
  if (path == "cluster.apiServer.admissionControl") return {"name"};
  if (path == "ExtensionServiceConfig.configFiles") return {"mountPath"};
  if (path == "ImageVerificationConfig.rules") return {"image"};
  return {};
}

bool holds_text(const SchemaPath& path) {
  if (is_free_form(path)) return false;
  if (is_any(path, {"KubeNodeConfig.annotations", "KubeNodeConfig.labels", "KubeNodeConfig.taints",
                    "SysctlConfig.params", "SysfsConfig.params", "EnvironmentConfig.variables"}))
    return true;
  return is_any(path.substr(path.rfind('.') + 1),
                {"sysctls", "sysfs", "env", "extraArgs", "nodeLabels", "nodeAnnotations",
                 "nodeTaints", "extraManifestHeaders"});
}

bool is_free_form(const SchemaPath& path) {
  return is_under(path, {"machine.kubelet.extraConfig", "machine.kubelet.credentialProviderConfig",
                         "machine.baseRuntimeSpecOverrides", "cluster.scheduler.config",
                         "cluster.apiServer.admissionControl[].configuration",
                         "KubeletConfig.config", "KubeProxyConfig.config",
                         "KubeSchedulerConfig.config", "KubeAdmissionControlConfig.configuration"});
}

bool takes_zero(const SchemaPath& path) {
  return is_under(path, {"BondConfig", "EthernetConfig", "ZswapConfig"}) ||
         path == "machine.network.kubespan.mtu";
}

bool may_lack_keys(const SchemaPath& path) {
  return is_section(path) || is_any(path, {"KubeNodeConfig", "KubeNodeConfig.taints"});
}

bool is_switched_on(const Value& flag) {
  return flag.is_true() || is_one_of(to_lower(flag.text()), {"y", "yes", "on"});
}

bool is_section(const SchemaPath& path) { return is_any(path, {"", "machine", "cluster"}); }

}  // namespace slipway::nodeconfig
