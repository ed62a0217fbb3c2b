#include "nodeconfig/talos/diff.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/masking.hpp"
#include "base/text.hpp"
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

struct Place {
  std::string path;
  Secrecy secrecy = {};

  [[nodiscard]] Place child(const std::string& key) const {
    return {child_path(path, key), secrecy.under(key)};
  }
  [[nodiscard]] Place item(std::size_t index) const {
    return {fmt::format("{}[{}]", path, index), secrecy};
  }
};

std::string show_scalar(const Value& value, const Secrecy& secrecy, const KnownSecrets& known) {
  if (known.has(value.text())) return std::string(masked);
  return value.text().empty() ? "\"\"" : printable(secrecy.mask(value).text(), 200);
}

/// For a scalar, a list of scalars, or something empty.
std::optional<std::string> show(const Value* value, const Secrecy& secrecy,
                                const KnownSecrets& known) {
  if (value == nullptr) return std::nullopt;
  if (value->is_scalar()) return show_scalar(*value, secrecy, known);
  if (value->empty()) return to_json(*value);
  if (secrecy.is_secret()) return std::string(masked);
  std::vector<std::string> items;
  for (const Value& item : value->items()) items.push_back(show_scalar(item, secrecy, known));
  return "[" + join(items, ", ") + "]";
}

bool has_fields(const Value* value) {
  return value != nullptr && !value->empty() &&
         (value->is_map() || !std::ranges::all_of(value->items(), &Value::is_scalar));
}

/// By text where Talos has a type, as it reads 1 and "1" alike there.
bool is_same(const Value& a, const Value& b, const Place& place) {
  if (a == b) return true;
  return a.is_scalar() && b.is_scalar() && a.text() == b.text() &&
         !is_under(place.path, {"machine.kubelet.extraConfig", "machine.pods"}) &&
         !contains(place.path, ".config");
}

class Differ {
 public:
  Differ(const Version& talos, KnownSecrets known) : talos_(talos), known_(std::move(known)) {}

  void compare(const Value* before, const Value* after, const Place& place) {
    if (before == nullptr && after == nullptr) return;
    if (before != nullptr && after != nullptr && is_same(*before, *after, place)) return;
    if (!has_fields(before) && !has_fields(after)) return record(before, after, place);
    if (before != nullptr && after != nullptr && before->type() != after->type()) {
      compare(before, nullptr, place);
      return compare(nullptr, after, place);
    }
    const Value none;
    const Value& from = before != nullptr ? *before : none;
    const Value& to = after != nullptr ? *after : none;
    for (const auto& entry : from.entries()) {
      compare(&entry.value, to.find(entry.key), place.child(entry.key));
    }
    for (const auto& entry : to.entries()) {
      if (!from.contains(entry.key)) compare(nullptr, &entry.value, place.child(entry.key));
    }
    for (std::size_t i = 0; i < std::max(from.items().size(), to.items().size()); ++i) {
      compare(i < from.size() ? &from[i] : nullptr, i < to.size() ? &to[i] : nullptr,
              place.item(i));
    }
  }

  std::vector<FieldChange> take() { return std::move(changes_); }

 private:
  void record(const Value* before, const Value* after, const Place& place) {
    changes_.push_back({printable(mask_credentials(place.path)),
                        show(before, place.secrecy, known_), show(after, place.secrecy, known_),
                        field_needs_reboot(place.path, talos_)});
  }

  const Version& talos_;
  KnownSecrets known_;
  std::vector<FieldChange> changes_;
};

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
  return fmt::format("{}: {} -> {}", written_at.empty() ? path : written_at,
                     before.value_or("(none)"), after.value_or("(none)"));
}

std::vector<FieldChange> diff_configs(const MachineConfig& before, const MachineConfig& after,
                                      const Version& talos) {
  KnownSecrets known = before.from_references;
  known.add_all(after.from_references);
  Differ differ(talos, known);
  differ.compare(&before.main, &after.main, {});
  const auto from = bodies_of(before);
  const auto to = bodies_of(after);
  for (const auto& [name, body] : from) {
    differ.compare(&body, to.contains(name) ? &to.at(name) : nullptr, {name});
  }
  for (const auto& [name, body] : to) {
    if (!from.contains(name)) differ.compare(nullptr, &body, {name});
  }
  std::vector<FieldChange> changes = differ.take();
  for (FieldChange& change : changes)
    change.written_at = moved_path(
        change.path, [&](const std::string& kind) { return after.named(kind) != nullptr; });
  FieldChange layout{layout_path, kinds_only_in(before, after), kinds_only_in(after, before)};
  if (layout.before || layout.after) changes.insert(changes.begin(), std::move(layout));
  return changes;
}

bool needs_reboot(const std::vector<FieldChange>& changes) {
  return std::ranges::any_of(changes, &FieldChange::needs_reboot);
}

}  // namespace slipway::nodeconfig
