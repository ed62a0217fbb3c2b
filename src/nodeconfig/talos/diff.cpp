#include "nodeconfig/talos/diff.hpp"

#include <algorithm>
#include <map>

#include "base/masking.hpp"
#include "base/text.hpp"
#include "base/value_changes.hpp"
#include "nodeconfig/talos/config_schema.hpp"
#include "nodeconfig/talos/layout.hpp"
#include "nodeconfig/talos/layout_choice.hpp"

namespace slipway::nodeconfig {
namespace {

/// Talos takes these without a reboot, but what runs reads them only when it starts.
bool is_read_at_boot(const std::string& path, const Version& talos) {
  if (is_under(path, {"cluster.etcd.extraArgs", "cluster.etcd.image", "SecurityProfileConfig",
                      "VolumeConfig/EPHEMERAL.mount"}))
    return true;
  const bool is_login = is_under(path, {"RegistryAuthConfig"}) ||
                        (is_under(path, {"machine.registries.config"}) && contains(path, ".auth."));
  return is_login && talos.minor < 14;
}

bool field_needs_reboot(const std::string& path, const Version& talos) {
  if (is_read_at_boot(path, talos)) return true;
  if (!is_under(path, {"machine", "persist", "version"})) return false;
  // 1.14 refuses no change, but for the rest only this one is known to take effect at once.
  if (talos.minor >= 14 && is_under(path, {"machine.baseRuntimeSpecOverrides"})) return false;
  return !is_under(path, {"machine.ca",
                          "machine.acceptedCAs",
                          "machine.certSANs",
                          "machine.install",
                          "machine.network",
                          "machine.time",
                          "machine.sysfs",
                          "machine.sysctls",
                          "machine.logging",
                          "machine.controlPlane",
                          "machine.kubelet",
                          "machine.kernel",
                          "machine.registries",
                          "machine.pods",
                          "machine.seccompProfiles",
                          "machine.nodeAnnotations",
                          "machine.nodeLabels",
                          "machine.nodeTaints",
                          "machine.features.kubernetesTalosAPIAccess",
                          "machine.features.kubePrism",
                          "machine.features.hostDNS",
                          "machine.features.imageCache",
                          "machine.features.nodeAddressSortAlgorithm"});
}

/// Where Talos has a type, it reads 1 and "1" alike.
bool is_typed(const std::string& path) {
  return !is_under(path, {"machine.kubelet.extraConfig", "machine.pods"}) &&
         !contains(path, ".config");
}

/// By name, and without the fields that make up the name.
std::map<std::string, Value> bodies_of(const MachineConfig& config) {
  std::map<std::string, Value> bodies;
  for (Value document : config.documents) {
    if (only_marks_layout(document)) continue;
    const std::string name = document_name(document);
    for (const char* key : {"kind", "name"}) document.erase(key);
    if (document["hostDNS"].empty()) document.erase("hostDNS");
    if (document["apiVersion"].text() == "v1alpha1") document.erase("apiVersion");
    bodies[name] = std::move(document);
  }
  return bodies;
}

/// The kinds that only mark the layout of one config, and that the other lacks.
std::optional<std::string> kinds_only_in(const MachineConfig& config, const MachineConfig& other) {
  std::vector<std::string> kinds;
  for (const Value& document : config.documents) {
    if (only_marks_layout(document) && other.named(document_name(document)) == nullptr)
      kinds.push_back(document["kind"].text());
  }
  return kinds.empty() ? std::nullopt : std::optional(join(kinds, ", "));
}

}  // namespace

std::string FieldChange::str() const {
  return ValueChange{written_at.empty() ? path : written_at, before, after}.str();
}

std::vector<FieldChange> diff_configs(const MachineConfig& before, const MachineConfig& after,
                                      const Version& talos) {
  KnownSecrets known = before.from_references;
  known.add_all(after.from_references);
  ValueDiffer differ(known, is_typed);
  differ.compare(&before.main, &after.main);
  const auto from = bodies_of(before);
  const auto to = bodies_of(after);
  for (const auto& [name, body] : from) {
    differ.compare(&body, to.contains(name) ? &to.at(name) : nullptr, name);
  }
  for (const auto& [name, body] : to) {
    if (!from.contains(name)) differ.compare(nullptr, &body, name);
  }
  const auto is_there = [&](const std::string& kind) { return after.named(kind) != nullptr; };
  std::vector<FieldChange> changes = mapped(differ.take(), [&](const ValueChange& change) {
    return FieldChange{change.path, change.before, change.after,
                       field_needs_reboot(change.path, talos), moved_path(change.path, is_there)};
  });
  FieldChange layout{layout_path, kinds_only_in(before, after), kinds_only_in(after, before)};
  if (layout.before || layout.after) changes.insert(changes.begin(), std::move(layout));
  return changes;
}

bool needs_reboot(const std::vector<FieldChange>& changes) {
  return std::ranges::any_of(changes, &FieldChange::needs_reboot);
}

}  // namespace slipway::nodeconfig
