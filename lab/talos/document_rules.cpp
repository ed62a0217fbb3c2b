#include "lab/talos/document_rules.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "lab/cel/cel.hpp"
#include "lab/talos/disks.hpp"
#include "lab/talos/links.hpp"

namespace slipway::lab::talos {
namespace {

/// A document may not stand beside the v1alpha1 setting that it replaces.
struct Conflict {
  std::string_view kind;
  std::string_view old_path;
  /// The old path when empty.
  std::string_view subject = {};
  /// When set, only a document with this key conflicts.
  std::string_view key = {};
};

constexpr auto conflicts = std::to_array<Conflict>({
    {"HostnameConfig", "machine.network.hostname", "static hostname"},
    {"HostnameConfig", "machine.features.stableHostname", "stable hostname"},
    {"ResolverConfig", "machine.network.nameservers"},
    {"ResolverConfig", "machine.network.searchDomains"},
    {"ResolverConfig", "machine.network.disableSearchDomain"},
    {"ResolverConfig", "machine.features.hostDNS", "", "hostDNS"},
    {"KubeSpanConfig", "machine.network.kubespan"},
    {"CRIBaseRuntimeSpecConfig", "machine.baseRuntimeSpecOverrides"},
    {"DiscoveryIdentityConfig", "cluster.id"},
    {"DiscoveryIdentityConfig", "cluster.secret"},
    {"DiscoveryServiceConfig", "cluster.discovery"},
    {"ImageCacheConfig", "machine.features.imageCache", "image cache config"},
    {"KubeAPIServerCAConfig", "cluster.ca", "kube-apiserver CA"},
    {"KubeAPIServerConfig", "cluster.apiServer", "kube-apiserver config"},
    {"KubeAdmissionControlConfig", "cluster.apiServer.admissionControl",
     "admission control plugin config"},
    {"KubeAggregatorCAConfig", "cluster.aggregatorCA", "kube-apiserver aggregator CA"},
    {"KubeAuditPolicyConfig", "cluster.apiServer.auditPolicy", "audit policy config"},
    {"KubeAuthorizerConfig", "cluster.apiServer.authorizationConfig"},
    {"KubeClusterConfig", "cluster.clusterName", "cluster name"},
    {"KubeClusterConfig", "cluster.controlPlane.endpoint", "cluster endpoint"},
    {"KubeControllerManagerConfig", "cluster.controllerManager", "kube-controller-manager config"},
    {"KubeCoreDNSConfig", "cluster.coreDNS", "CoreDNS config"},
    {"KubeEtcdEncryptionConfig", "cluster.secretboxEncryptionSecret", "etcd encryption config"},
    {"KubeFlannelCNIConfig", "cluster.network", "cluster network config"},
    {"KubeNetworkConfig", "cluster.network", "cluster network config"},
    {"KubeNodeConfig", "cluster.allowSchedulingOnControlPlanes"},
    {"KubeNodeConfig", "machine.kubelet.nodeIP"},
    {"KubeNodeConfig", "machine.nodeAnnotations"},
    {"KubeNodeConfig", "machine.nodeLabels"},
    {"KubeNodeConfig", "machine.nodeTaints"},
    {"KubePrismConfig", "machine.features.kubePrism"},
    {"KubeProxyConfig", "cluster.proxy"},
    {"KubeSchedulerConfig", "cluster.scheduler", "kube-scheduler config"},
    {"KubeServiceAccountConfig", "cluster.serviceAccount", "service account"},
    {"KubeTalosAPIAccessConfig", "machine.features.kubernetesTalosAPIAccess"},
    {"KubeletConfig", "machine.kubelet", "kubelet config"},
    {"UnattendedInstallConfig", "machine.install"},
});

void check_conflicts(const Value& main, const Value& document, Problems& problems) {
  for (const Conflict& conflict : conflicts) {
    if (conflict.kind != document["kind"].text()) continue;
    if (!conflict.key.empty() && !document.contains(conflict.key)) continue;
    const Value& old = lookup(main, conflict.old_path);
    const std::string subject = conflict.subject.empty() ? fmt::format(".{}", conflict.old_path)
                                                         : std::string(conflict.subject);
    problems.unless(old.is_null() || old == Value(""),
                    subject + " is already set in v1alpha1 config");
  }
  if (document["kind"] == "TimeSyncConfig") {
    problems.unless(
        lookup(main, "machine.time.servers").empty(),
        "time servers cannot be specified in both v1alpha1 and new-style configuration");
    problems.when(is_on(lookup(main, "machine.time.disabled")),
                  "time sync cannot be disabled in both v1alpha1 and new-style configuration");
  }
}

void check_selector(const std::string& expression, const Value& example, const std::string& what,
                    Problems& problems) {
  if (expression.empty()) return problems.add(what + " selector is required");
  try {
    evaluate_selector(expression, example);
  } catch (const Error& error) {
    problems.add(fmt::format("{} selector is invalid: {}", what, error.what()));
  }
}

void check_user_volume(const Value& document, Problems& problems) {
  const std::string& name = document["name"].text();
  problems.when(name.empty() || name.size() > 34, "name must be between 1 and 34 characters long");
  problems.unless(
      to_lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") ==
          std::string::npos,
      "name can only contain lowercase and uppercase ASCII letters, digits, and hyphens");
  const Value& provisioning = document["provisioning"];
  if (document["volumeType"] == "directory") {
    problems.unless(provisioning.empty(), "provisioning spec is invalid for volumeType directory");
    problems.unless(document["filesystem"].empty(),
                    "filesystem spec is invalid for volumeType directory");
    return;
  }
  check_selector(provisioning["diskSelector"]["match"].text(), Disk().variables(false), "disk",
                 problems);
  const auto least = parse_volume_size(provisioning["minSize"].text(), 0);
  const auto most = parse_volume_size(provisioning["maxSize"].text(), 1024 * gib);
  if (document["volumeType"] == "disk") {
    problems.when(least || most || is_on(provisioning["grow"]),
                  "min size, max size and grow are not supported");
  } else {
    problems.unless(least || most, "min size or max size is required");
    problems.when(least && most && *least > *most, "min size is greater than max size");
  }
  const std::string& filesystem = document["filesystem"]["type"].text();
  problems.unless(is_one_of(filesystem, {"", "xfs", "ext4"}),
                  "unsupported filesystem type: " + filesystem);
}

void check_hostname(const Value& document, Problems& problems) {
  const std::string& hostname = document["hostname"].text();
  problems.when(hostname.empty() && document["auto"].is_null(),
                "either 'auto' or 'hostname' must be set");
  problems.when(!hostname.empty() && document["auto"] == "stable",
                "'auto' and 'hostname' cannot be set at the same time");
  const std::string first_label = hostname.substr(0, hostname.find('.'));
  problems.when(!hostname.empty() && (first_label.empty() || first_label.size() > 63),
                fmt::format(R"(invalid hostname "{}")", first_label));
}

void check_document(const Value& document, int minor, Problems& problems) {
  const std::string& kind = document["kind"].text();
  const std::string& name = document["name"].text();
  problems.when(name.empty() && is_one_of(kind, {"LinkConfig", "LinkAliasConfig", "DHCPv4Config",
                                                 "Layer2VIPConfig", "VLANConfig"}),
                "name must be specified");
  problems.when(name.empty() && is_one_of(kind, {"RegistryMirrorConfig", "RegistryAuthConfig",
                                                 "ExtensionServiceConfig", "NetworkRuleConfig"}),
                "name is required");
  if (kind == "UserVolumeConfig") check_user_volume(document, problems);
  if (kind == "HostnameConfig") check_hostname(document, problems);
  if (kind == "LinkAliasConfig") {
    check_selector(document["selector"]["match"].text(), Link().variables(), "link", problems);
  }
  if (kind == "Layer2VIPConfig") {
    problems.unless(is_address(name), "name must be a valid IP address");
    problems.when(document["link"].text().empty(), "link must be specified");
  }
  if (kind == "LinkConfig") {
    int index = 0;
    for (const Value& item : document["addresses"].items()) {
      problems.when(item["address"].text().empty(),
                    fmt::format("address {} must be specified", index++));
    }
  }
  if (kind == "VolumeConfig") {
    problems.unless(is_one_of(name, {"STATE", "EPHEMERAL", "IMAGECACHE"}) ||
                        (minor >= 14 && is_one_of(name, {"CRI", "ETCD", "KUBELET", "LOG"})),
                    R"(only ["STATE" "EPHEMERAL" "IMAGECACHE"] volumes are supported)");
  }
}

}  // namespace

void Problems::throw_if_any() const {
  if (found.empty()) return;
  throw Error(fmt::format("{} occurred:\n\t* {}\n\n", counted(found.size(), "error"),
                          join(found, "\n\t* ")));
}

void check_documents(const MachineConfig& config, Problems& problems) {
  for (const Value& document : config.documents()) {
    const std::string& name = document["name"].text();
    problems.prefix = document["kind"].text() + (name.empty() ? "" : "/" + name) + ": ";
    check_document(document, config.minor(), problems);
    problems.prefix.clear();
    check_conflicts(config.main(), document, problems);
  }
}

}  // namespace slipway::lab::talos
