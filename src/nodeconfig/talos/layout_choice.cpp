#include "nodeconfig/talos/layout_choice.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "fleet/model/versions.hpp"
#include "nodeconfig/talos/config_schema.hpp"
#include "nodeconfig/talos/known_keys.hpp"
#include "nodeconfig/talos/layout.hpp"

namespace slipway::nodeconfig {
namespace {

struct LayoutGroup {
  enum class Use {
    every_node,
    control_planes,
    /// Talos generates no such document.
    on_request,
  };

  /// The document that is there if the group is written as documents.
  std::string marker;
  /// What Talos refuses beside it.
  std::string section;
  Use use = Use::every_node;
  /// The kinds that count only along with it.
  std::vector<std::string> parts = {};
  /// A group that must then be documents too.
  const char* needs = nullptr;

  [[nodiscard]] std::string kind() const { return marker.substr(0, marker.find('/')); }
  [[nodiscard]] bool has(const Value& document) const {
    return document["kind"].text() == kind() || is_one_of(document["kind"].text(), parts);
  }
};

const std::vector<LayoutGroup>& layout_groups() {
  using enum LayoutGroup::Use;
  static const std::vector<LayoutGroup> groups = {
      {default_discovery, "cluster.discovery"},
      {"DiscoveryIdentityConfig", "cluster.id"},
      {"UnattendedInstallConfig", "machine.install"},
      {"KubeClusterConfig", "cluster.clusterName", every_node, {}, "KubeServiceAccountConfig"},
      {"KubeNodeConfig", "machine.nodeLabels"},
      {"KubeletConfig",
       "machine.kubelet",
       every_node,
       {"KubeCredentialProviderConfig"},
       "KubeNodeConfig"},
      {"KubeNetworkConfig", "cluster.network", every_node, {"KubeFlannelCNIConfig"}},
      {"KubeAPIServerCAConfig", "cluster.ca"},
      {"KubePrismConfig", "machine.features.kubePrism"},
      {"KubeAggregatorCAConfig", "cluster.aggregatorCA", control_planes},
      {"KubeEtcdEncryptionConfig", "cluster.aescbcEncryptionSecret", control_planes},
      {"KubeServiceAccountConfig", "cluster.serviceAccount", control_planes},
      {"KubeAPIServerConfig",
       "cluster.apiServer",
       control_planes,
       {"KubeAdmissionControlConfig", "KubeAuditPolicyConfig", "KubeAuthenticationConfig",
        "KubeAuthorizerConfig"}},
      {"KubeControllerManagerConfig", "cluster.controllerManager", control_planes},
      {"KubeSchedulerConfig", "cluster.scheduler", control_planes},
      {"KubeProxyConfig", "cluster.proxy", control_planes},
      {"KubeCoreDNSConfig", "cluster.coreDNS", control_planes},
      {"CRIBaseRuntimeSpecConfig", "machine.baseRuntimeSpecOverrides", on_request},
      {"ImageCacheConfig", "machine.features.imageCache", on_request},
      {"KubeTalosAPIAccessConfig", "machine.features.kubernetesTalosAPIAccess", on_request}};
  return groups;
}

const LayoutGroup* group_with(const Value& document) {
  const auto found = std::ranges::find_if(
      layout_groups(), [&](const LayoutGroup& group) { return group.has(document); });
  return found != layout_groups().end() ? &*found : nullptr;
}

bool is_worker_config(const MachineConfig& config) {
  return config.main["machine"]["type"] == "worker";
}

bool is_kept_from(const MachineConfig& config, const std::string& kind) {
  const LayoutGroup* group = group_with(Value::map({{"kind", kind}}));
  return is_worker_config(config) && group != nullptr &&
         (group->use == LayoutGroup::Use::control_planes ||
          is_one_of(kind, {"KubeFlannelCNIConfig", "KubeTalosAPIAccessConfig"}));
}

void mark_group(MachineConfig& config, const LayoutGroup& group) {
  if (!is_kept_from(config, group.kind())) config.document(group.marker);
  if (group.needs != nullptr && !is_kept_from(config, group.needs)) config.document(group.needs);
}

/// Talos reads an empty map or list as it reads none.
Value without_empty_parts(Value value) {
  if (!value.is_map()) return value;
  for (Value::Entry& entry : value.edit_entries()) entry.value = without_empty_parts(entry.value);
  std::erase_if(value.edit_entries(), [](const Value::Entry& entry) {
    return !entry.value.is_scalar() && entry.value.empty();
  });
  return value;
}

/// The main document's field that keeps the group there, or "".
std::string field_that_stays(const MachineConfig& config, const MachineConfig& written,
                             const LayoutGroup& group) {
  const Value& left = value_at(written.main, group.section);
  if (left.is_scalar()) return group.section;
  // The document is dual-stack in both or in neither.
  const Value& stated = value_at(config.main, group.section);
  if (stated["podSubnets"].size() != stated["serviceSubnets"].size())
    return group.section + ".podSubnets";
  for (const Value::Entry& entry : left.entries()) {
    if (entry.value.is_scalar() || !entry.value.empty())
      return child_path(group.section, entry.key);
  }
  for (const Value::Entry& flag : stated["extraArgs"].entries()) {
    // kube-proxy ignores its flags beside a config file, and Talos refuses these of the API server.
    const bool is_about_access = flag.key == "anonymous-auth" || flag.key.starts_with("oidc-") ||
                                 flag.key.starts_with("authorization-") ||
                                 flag.key == "authentication-config";
    if (group.marker == "KubeProxyConfig" ||
        (group.marker == "KubeAPIServerConfig" && is_about_access))
      return group.section + ".extraArgs." + flag.key;
  }
  return {};
}

/// The document with a setting of the group that the main document has no field for, or null.
const Value* document_that_stays(const MachineConfig& config, const LayoutGroup& group) {
  const auto found = std::ranges::find_if(config.documents, [&](const Value& document) {
    return group.has(document) && !only_marks_layout(document);
  });
  return found != config.documents.end() ? &*found : nullptr;
}

const fleet::Patch& last_patch_with(const std::vector<fleet::Patch>& patches,
                                    const Value& document) {
  const auto found =
      std::ranges::find_if(patches.rbegin(), patches.rend(), [&](const fleet::Patch& patch) {
        return std::ranges::count(patch.documents, document_name(document), document_name) > 0;
      });
  return found != patches.rend() ? *found : patches.back();
}

/// What the document says beyond its name, as in "KubeProxyConfig.config".
std::string first_setting(const Value& document) {
  const Value said = without_empty_parts(document);
  for (const Value::Entry& entry : said.entries()) {
    if (!is_one_of(entry.key, {"apiVersion", "kind", "name"}))
      return printable(child_path(document_name(document), entry.key));
  }
  return {};
}

}  // namespace

void add_layout_documents(MachineConfig& config) {
  for (const LayoutGroup& group : layout_groups()) {
    if (group.use != LayoutGroup::Use::on_request) mark_group(config, group);
  }
  config.document("ResolverConfig").set("hostDNS", Value::map());
}

bool has_document_layout(const MachineConfig& config) {
  return config.find("KubeClusterConfig") != nullptr;
}

bool only_marks_layout(const Value& document) {
  const bool is_marker =
      std::ranges::count(layout_groups(), document_name(document), &LayoutGroup::marker) > 0;
  return (is_marker || (document["kind"] == "ResolverConfig" && document.contains("hostDNS"))) &&
         first_setting(document).empty();
}

bool is_moved_document(const Value& document) {
  return group_with(document) != nullptr || document["kind"] == "ResolverConfig";
}

void merge_moved_document(MachineConfig& config, const Value& document, const fleet::Patch& patch) {
  const std::string& kind = document["kind"].text();
  const std::string name = document_name(document);
  const bool deletes = document.contains("$patch");
  const LayoutGroup* group = group_with(document);
  if (is_kept_from(config, kind)) {
    if (deletes) return;
    refuse_patch(patch, document.mark(), fmt::format("Talos refuses a {} on a worker", kind),
                 "move the patch to controlPlane.talos.patches");
  }
  const bool is_switch = is_one_of(kind, {"DiscoveryServiceConfig", "KubePrismConfig"});
  if (deletes && group != nullptr && name == group->marker && !is_switch &&
      group->use != LayoutGroup::Use::on_request) {
    refuse_patch(patch, document.mark(),
                 fmt::format("without its {} Talos falls back on defaults", kind),
                 "patch its keys instead; `enabled: false` turns off what can be turned off");
  }
  // Going by way of the documents must not switch on what they imply.
  const bool names_command_line =
      !value_at(config.main, "machine.install.grubUseUKICmdline").is_null();
  if (group != nullptr) mark_group(config, *group);
  if (group == nullptr && document.contains("hostDNS"))
    config.document(kind).set("hostDNS", Value::map());

  MachineConfig written = spread(config);
  if (deletes && written.named(name) == nullptr && group != nullptr) {
    const auto namesake = std::ranges::find(written.documents, kind,
                                            [](const Value& it) { return it["kind"].text(); });
    if (namesake != written.documents.end()) {
      refuse_patch(patch, document.mark(),
                   printable(fmt::format("the config has no {} to delete", name)),
                   fmt::format("it has {}", document_name(*namesake)));
    }
  }
  merge_document(written, document, patch);
  config = gathered(written);
  if (!names_command_line) take_at(config.main, "machine.install.grubUseUKICmdline");

  const auto meaning = [&](const MachineConfig& of) {
    return of.named(name) != nullptr ? without_empty_parts(*of.named(name)) : Value();
  };
  if (meaning(spread(config)) != meaning(written)) {
    refuse_patch(patch, document.mark(),
                 printable(fmt::format("slipway cannot do without what this takes from {}", name)),
                 "a control plane keeps its role's label, its authentication, and its Node and "
                 "RBAC authorizers");
  }
}

void choose_layout(MachineConfig& config, int contract, const Version& talos,
                   const std::vector<fleet::Patch>& patches) {
  const bool knows_documents = talos.minor >= fleet::document_contract;
  const bool wants_documents = contract >= fleet::document_contract;
  const MachineConfig written = spread(config);
  std::vector<const LayoutGroup*> chosen;
  for (const LayoutGroup& group : layout_groups()) {
    const Value* own = document_that_stays(config, group);
    const std::string field = field_that_stays(config, written, group);
    const bool is_marked = config.named(group.marker) != nullptr;
    if (own != nullptr && (!knows_documents || (is_marked && !field.empty()))) {
      refuse_patch(
          last_patch_with(patches, *own), own->mark(),
          knows_documents
              ? fmt::format("Talos cannot have {} beside {}", first_setting(*own), printable(field))
              : fmt::format("Talos {} has no setting like {}", talos.str(), first_setting(*own)),
          knows_documents
              ? "one is of Talos 1.14's documents and one of the main document; remove either"
              : "it needs Talos 1.14");
    }
    // These were always written as a patch gave them.
    const bool is_asked_for = knows_documents && (group.use == LayoutGroup::Use::on_request ||
                                                  group.marker == "KubeCoreDNSConfig");
    if (is_marked && field.empty() && (wants_documents || is_asked_for || own != nullptr)) {
      chosen.push_back(&group);
    } else {
      config.erase(group.marker);
    }
  }
  for (const LayoutGroup* group : chosen) mark_group(config, *group);
  if (Value* resolver = config.named("ResolverConfig"); resolver != nullptr && !wants_documents) {
    if (resolver->erase("hostDNS") && first_setting(*resolver).empty()) {
      config.erase("ResolverConfig");
    } else if (!patches.empty()) {
      check_keys(*resolver, talos, last_patch_with(patches, *resolver));
    }
  }
  // As it will read when a node gives it back.
  if (!config.documents.empty()) config = gathered(spread(std::move(config)));
}

}  // namespace slipway::nodeconfig
