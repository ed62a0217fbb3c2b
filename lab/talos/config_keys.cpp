#include "lab/talos/config_keys.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/talos/machine_config.hpp"

namespace slipway::lab::talos {
namespace {

// A bare key holds text. `name@12` exists from Talos 1.12 on, `_` is any key, `[x]` is a list of x
// and `a|b` a choice. `any` is not looked into: it is free-form, or has no effect on a lab node.
constexpr const char* key_table = R"(
shared:
  - &pair {crt: base64, key: base64}
  - &strings {_}
  - &args {_: argument}
  - &resources {requests: any, limits: any}
  - &pod {image, extraArgs: *args, env: *strings, resources: *resources}
  - &mounted {<<: *pod, extraVolumes: [{hostPath, mountPath, readonly: bool}]}
  - &addressed {addresses: [text], cidr, dhcp: bool, mtu: int,
      routes: [{network, gateway, source, metric: int, mtu: int}],
      dhcpOptions: {routeMetric: int, ipv4: bool, ipv6: bool, duidv6},
      vip: {ip, equinixMetal: any, hcloud: any}}
  - &kubespan {enabled: bool, advertiseKubernetesNetworks: bool, allowDownPeerBypass: bool,
      harvestExtraEndpoints: bool, mtu: int, filters: any}
  - &hostdns {enabled: bool, forwardKubeDNSToHost: bool, resolveMemberNames: bool}
  - &login {username, password, auth, identityToken}
  - &link {name, up: bool, mtu: int, multicast: bool,
      addresses: [{address: cidr, routePriority: int}],
      routes: [{destination: cidr, gateway: ip, source: ip, metric: int, mtu: int, table}]}
  - &dhcp {name, routeMetric: int, ignoreHostname: bool, clientIdentifier: none|mac|duid, duidRaw}
  - &volume {name, encryption: any,
      provisioning: {diskSelector: {match}, grow: bool, minSize: size, maxSize: size}}
  - &tuned {<<: *volume, mount@13: any, trim@14: any, scrub@14: any}
  - &authority {issuingCA: {cert, key}, acceptedCAs: [text]}
kinds:
  v1alpha1:
    version:
    debug: bool
    persist: bool
    machine: {type, token, ca: *pair, acceptedCAs: [{crt: base64}], certSANs: [text],
      controlPlane: {controllerManager: {disabled: bool}, scheduler: {disabled: bool}},
      kubelet: {image, clusterDNS: [text], extraArgs: *args, extraConfig: {_: any},
        extraMounts: [{destination, type, source, options: [text], uidMappings: any,
          gidMappings: any}],
        credentialProviderConfig: any, defaultRuntimeSeccompProfileEnabled: bool,
        registerWithFQDN: bool, nodeIP: {validSubnets: [text]}, skipNodeRegistration: bool,
        disableManifestsDirectory: bool},
      network: {hostname, nameservers: [text], searchDomains: [text], disableSearchDomain: bool,
        extraHostEntries: [{ip, aliases: [text]}], kubespan: *kubespan,
        interfaces: [{<<: *addressed, interface, ignore: bool, dummy: bool,
          deviceSelector: {busPath, hardwareAddr, permanentAddr, pciID, driver, physical: bool},
          vlans: [{<<: *addressed, vlanId: int}],
          bond: any, bridge: any, bridgePort: any, wireguard: any}]},
      install: {disk, image, extraKernelArgs: [text], extensions: [{image}], bootloader: bool,
        wipe: bool, legacyBIOSSupport: bool, grubUseUKICmdline@12: bool,
        diskSelector: {size, name, model, serial, modalias, uuid, wwid, type, busPath}},
      disks: [{device, partitions: [{size, mountpoint}]}],
      files: [{content, permissions, path, op}],
      time: {disabled: bool, servers: [text], bootTimeout},
      registries: {mirrors: {_: {endpoints: [text], overridePath: bool, skipFallback: bool}},
        config: {_: {auth: *login,
          tls: {clientIdentity: *pair, ca: base64, insecureSkipVerify: bool}}}},
      features: {rbac: bool, stableHostname: bool, apidCheckExtKeyUsage: bool,
        diskQuotaSupport: bool, kubePrism: {enabled: bool, port: int}, hostDNS: *hostdns,
        imageCache: {localEnabled: bool}, nodeAddressSortAlgorithm,
        kubernetesTalosAPIAccess: {enabled: bool, allowedRoles: [text],
          allowedKubernetesNamespaces: [text]}},
      udev: {rules: [text]}, kernel: {modules: [{name, parameters: [text]}]},
      logging: {destinations: [{endpoint, format, extraTags: *strings}]},
      seccompProfiles: [{name, value: any}], pods: [any], systemDiskEncryption: any,
      baseRuntimeSpecOverrides: any, env: *strings, sysctls: *strings, sysfs: *strings,
      nodeLabels: *strings, nodeAnnotations: *strings, nodeTaints: *strings}
    cluster: {id, secret, clusterName, token, aescbcEncryptionSecret, secretboxEncryptionSecret,
      controlPlane: {endpoint, localAPIServerPort: int},
      ca: *pair, acceptedCAs: [{crt: base64}], aggregatorCA: *pair, serviceAccount: {key: base64},
      network: {dnsDomain, podSubnets: [text], serviceSubnets: [text],
        cni: {name, urls: [text],
          flannel: {extraArgs: [text], kubeNetworkPoliciesEnabled@13: bool}}},
      apiServer: {<<: *mounted, certSANs: [text], disablePodSecurityPolicy: bool, auditPolicy: any,
        admissionControl: [{name, configuration: any}],
        authorizationConfig: [{type, name, webhook: any}]},
      controllerManager: *mounted, scheduler: {<<: *mounted, config: any},
      proxy: {disabled: bool, image, mode, extraArgs: *args}, coreDNS: {disabled: bool, image},
      discovery: {enabled: bool,
        registries: {kubernetes: {disabled: bool}, service: {disabled: bool, endpoint}}},
      etcd: {image, ca: *pair, extraArgs: *args, subnet, advertisedSubnets: [text],
        listenSubnets: [text]},
      externalCloudProvider: {enabled: bool, manifests: [text]},
      extraManifests: [text], extraManifestHeaders: *strings, inlineManifests: [{name, contents}],
      adminKubeconfig: {certLifetime}, allowSchedulingOnMasters: bool,
      allowSchedulingOnControlPlanes: bool}

  EthernetConfig: {name, features: any, rings: any, channels: any, wakeOnLan@12: [text]}
  EventSinkConfig: {endpoint}
  ExtensionServiceConfig: {name, configFiles: [{content, mountPath}], environment: [text]}
  KmsgLogConfig: {name, url}
  KubeSpanEndpointsConfig: {extraAnnouncedEndpoints: [text]}
  NetworkDefaultActionConfig: {ingress: accept|block}
  NetworkRuleConfig: {name, portSelector: {ports: [text], protocol},
    ingress: [{subnet: cidr, except: cidr}]}
  PCIDriverRebindConfig: {name, targetDriver}
  SideroLinkConfig: {apiUrl, uniqueToken}
  TrustedRootsConfig: {name, certificates}
  UserVolumeConfig: {<<: *tuned, volumeType@12: partition|disk|directory,
    filesystem: {type, projectQuotaSupport@11: bool, xfs@14: any}}
  VolumeConfig: {name, encryption@11: any, mount@13: any, filesystem@14: any, trim@14: any,
    scrub@14: any, provisioning: {diskSelector: {match}, grow: bool, minSize: size, maxSize: size}}
  WatchdogTimerConfig: {device, timeout}

  ExistingVolumeConfig@11: {name, discovery: any, mount: any, trim@14: any, scrub@14: any}
  RawVolumeConfig@11: *volume
  SwapVolumeConfig@11: *volume
  ZswapConfig@11: {maxPoolPercent: int, shrinkerEnabled: bool}

  BondConfig@12: any
  BridgeConfig@12: {<<: *link, hardwareAddr, links: [text], stp: any, vlan: any}
  DHCPv4Config@12: {<<: *dhcp, ignoreRoutes@14: bool}
  DHCPv6Config@12: *dhcp
  DummyLinkConfig@12: {<<: *link, hardwareAddr}
  HCloudVIPConfig@12: {name, link, apiToken}
  HostnameConfig@12: {auto: stable|off, hostname}
  Layer2VIPConfig@12: {name, link}
  LinkAliasConfig@12: {name, selector: {match}}
  LinkConfig@12: *link
  OOMConfig@12: any
  RegistryAuthConfig@12: {<<: *login, name}
  RegistryMirrorConfig@12: {name, endpoints: [{url, overridePath: bool}], skipFallback: bool}
  RegistryTLSConfig@12: {name, clientIdentity: {cert, key}, ca, insecureSkipVerify: bool}
  ResolverConfig@12: {nameservers: [{address: ip, protocol@14, tlsServerName@14}],
    searchDomains: {domains: [text], disableDefault: bool}, hostDNS@14: *hostdns}
  StaticHostConfig@12: {name, hostnames: [text]}
  TimeSyncConfig@12: {enabled: bool, bootTimeout, ntp: {servers: [text], useNTS@14: bool},
    ptp: {devices: [text]}}
  VLANConfig@12: {<<: *link, vlanID: int, vlanMode, parent}
  WireguardConfig@12: {<<: *link, privateKey, listenPort: int, firewallMark: int, peers: any}

  BlackholeRouteConfig@13: {name, metric: int}
  EnvironmentConfig@13: {variables: *strings}
  ExternalVolumeConfig@13: any
  ImageVerificationConfig@13: {rules: any}
  KubeSpanConfig@13: *kubespan
  RoutingRuleConfig@13: any
  TCPProbeConfig@13: any
  VRFConfig@13: {<<: *link, hardwareAddr, links: [text], table}

  DiscoveryIdentityConfig@14: {clusterID, clusterSecret}
  DiscoveryServiceConfig@14: {name, endpoint}
  KubeAPIServerCAConfig@14: *authority
  KubeAPIServerConfig@14: {<<: *pod, apiPort: int, certExtraSANs: [text], startupProbes: bool}
  KubeAdmissionControlConfig@14: {name, configuration: any}
  KubeAggregatorCAConfig@14: *authority
  KubeClusterConfig@14: {clusterName, endpoint}
  KubeControllerManagerConfig@14: {<<: *pod, enabled: bool}
  KubeCoreDNSConfig@14: {enabled: bool, image}
  KubeInlineManifestConfig@14: {name, manifest}
  KubeNetworkConfig@14: {dnsDomain, podSubnets: [cidr], serviceSubnets: [cidr],
    nodeCIDRMaskSizeIPv4: int, nodeCIDRMaskSizeIPv6: int}
  KubeNodeConfig@14: {skipNodeRegistration: bool, registerWithFQDN: bool, labels: *strings,
    nodeIP: {validSubnets: [text]}, annotations: *strings, taints: *strings}
  KubePrismConfig@14: {port: int, tlsServerName}
  KubeProxyConfig@14: {enabled: bool, image, mode, config: any, extraArgs: *args,
    resources: *resources}
  KubeSchedulerConfig@14: {<<: *pod, enabled: bool, config: any}
  KubeServiceAccountConfig@14: {issuer: {privateKey, issuerURL}, accepted: any}
  KubeletConfig@14: {image, config: any, extraArgs: *args, clusterDNS: [text],
    defaultRuntimeSeccompProfileEnabled: bool}
uncheckedSince14: [BGPInstance, CRIBaseRuntimeSpec, CRICustomization, Container, EtcFile,
  FilesystemScrub, FilesystemTrim, HTTPProbe, ImageCache, KernelModule, KubeAuditPolicy,
  KubeAuthentication, KubeAuthorizer, KubeCredentialProvider, KubeEtcdEncryption,
  KubeExternalManifest, KubeFlannelCNI, KubeStaticPod, KubeTalosAPIAccess, LVMLogicalVolume,
  LVMVolumeGroup, RAIDArray, SecurityProfile, Sysctl, Sysfs, UdevRules, UnattendedInstall, Veth]
)";

const Value& kinds() {
  static const Value table = [] {
    const Value parsed = parse_yaml(key_table);
    Value all = parsed["kinds"];
    for (const Value& name : parsed["uncheckedSince14"].items()) {
      all.set(name.text() + "Config@14", "any");
    }
    return all;
  }();
  return table;
}

const Value* find_key(const Value& shape, const std::string& key, int minor) {
  for (const auto& entry : shape.entries()) {
    const std::string_view name = entry.key;
    const std::size_t at = name.find('@');
    if (name != "_" && name.substr(0, at) != key) continue;
    const bool exists = at == std::string_view::npos || parse_int(name.substr(at + 1)) <= minor;
    return exists ? &entry.value : nullptr;
  }
  return nullptr;
}

bool fits(const std::string& type, const Value& value, int minor) {
  const std::string& text = value.text();
  if (type == "argument" && minor >= 13 && value.is_list()) return true;
  if (!value.is_scalar()) return false;
  if (type == "bool") {
    return value.type() == Value::Type::boolean ||
           is_one_of(to_lower(text), {"y", "yes", "on", "n", "no", "off"});
  }
  if (type == "int") return value.type() == Value::Type::integer;
  if (text.empty()) return true;
  if (type == "base64") return base64_decode(text).has_value();
  if (type == "ip") return is_address(text);
  if (type == "cidr") return is_prefix(text);
  if (type == "size") return parse_volume_size(text, gib).has_value();
  return !contains(type, "|") || is_one_of(text, split(type, '|'));
}

/// Returns the part of the value that the shape does not know, or null.
Value unknown_part(const Value& shape, const Value& value, const std::string& key, int minor) {
  if (value.is_null() || shape.text() == "any") return {};
  const bool is_right = shape.is_map()    ? value.is_map()
                        : shape.is_list() ? value.is_list()
                                          : fits(shape.text(), value, minor);
  if (!is_right) {
    throw Error(fmt::format("yaml: unmarshal errors:\n  line {}: cannot unmarshal {} into {}",
                            value.mark().line, value.type_name(), key));
  }
  Value unknown;
  if (!shape.is_map() && !shape.is_list()) return unknown;
  for (const Value& item : value.items()) {
    Value part = unknown_part(shape.items().front(), item, key, minor);
    if (!part.is_null()) unknown.push(std::move(part));
  }
  for (const auto& entry : value.entries()) {
    const Value* inner = find_key(shape, entry.key, minor);
    Value part =
        inner == nullptr ? entry.value : unknown_part(*inner, entry.value, entry.key, minor);
    if (inner == nullptr || !part.is_null()) unknown.set(entry.key, std::move(part));
  }
  return unknown;
}

}  // namespace

bool knows_kind(const std::string& kind, int minor) {
  return find_key(kinds(), kind, minor) != nullptr;
}

void check_keys(const std::string& kind, const Value& document, int minor) {
  Value content = document;
  if (content.erase("kind")) content.erase("apiVersion");
  const Value unknown = unknown_part(*find_key(kinds(), kind, minor), content, kind, minor);
  if (!unknown.is_null()) throw Error("unknown keys found during decoding:\n" + to_yaml(unknown));
}

}  // namespace slipway::lab::talos
