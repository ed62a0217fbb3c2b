#include "nodeconfig/talos/encryption.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::nodeconfig {
namespace {

/// By each volume's name; null for one that is not encrypted.
std::map<std::string, Value> encryption_by_volume(const MachineConfig& config) {
  std::map<std::string, Value> volumes;
  for (const char* label : {"STATE", "EPHEMERAL"})
    volumes[label] = config.main["machine"]["systemDiskEncryption"][to_lower(label)];
  for (const Value& document : config.documents) {
    const std::string& kind = document["kind"].text();
    if (!kind.ends_with("VolumeConfig")) continue;
    Value& encryption =
        volumes[kind == "VolumeConfig" ? document["name"].text() : document_name(document)];
    if (encryption.is_null()) encryption = document["encryption"];
  }
  return volumes;
}

/// Talos opens a volume with any one slot's key, and then brings the others into line.
bool has_same_key(const Value& one, const Value& other) {
  if (one["slot"].to_int().value_or(0) != other["slot"].to_int().value_or(0) ||
      one["lockToState"].is_true() != other["lockToState"].is_true())
    return false;
  for (const char* holder : {"nodeID", "tpm", "kms"}) {
    if (one.contains(holder)) return other.contains(holder);
  }
  return one["static"] == other["static"];
}

bool shares_a_key(const Value& one, const Value& other) {
  return std::ranges::find_first_of(one["keys"].items(), other["keys"].items(), has_same_key) !=
         one["keys"].items().end();
}

}  // namespace

void encrypt_volumes(MachineConfig& config, fleet::Encryption encryption, int contract) {
  if (encryption == fleet::Encryption::none) return;
  // Not locked to STATE, so that a node which was reset still opens its data disks.
  Value key = Value::map({{"slot", 0}, {to_string(encryption), Value::map()}});
  if (encryption == fleet::Encryption::tpm)
    key.at("tpm").set("checkSecurebootStatusOnEnroll", true);
  const Value settings = Value::map({{"provider", "luks2"}, {"keys", Value::list({key})}});
  for (Value& document : config.documents) {
    if (document["kind"] == "UserVolumeConfig") document.set("encryption", settings);
  }
  for (const std::string label : {"STATE", "EPHEMERAL"}) {
    (contract < 11 ? place_at(config.main, "machine.systemDiskEncryption." + to_lower(label))
                   : config.document("VolumeConfig/" + label).at("encryption")) = settings;
  }
}

std::optional<std::string> volume_lockout(const MachineConfig& active,
                                          const MachineConfig& wanted) {
  const auto after = encryption_by_volume(wanted);
  for (const auto& [volume, before] : encryption_by_volume(active)) {
    const auto found = after.find(volume);
    // A volume that leaves the config is not opened again.
    if (found == after.end() || (before.empty() && found->second.empty())) continue;
    if (before.empty())
      return printable(fmt::format("expect its plain {} to be encrypted", volume));
    if (!shares_a_key(before, found->second))
      return printable(fmt::format("lose the key to its {}", volume));
  }
  return std::nullopt;
}

std::optional<std::string> secrets_lockout(const MachineConfig& active,
                                           const MachineConfig& wanted) {
  const Value* document = active.find("KubeEtcdEncryptionConfig");
  const auto is_lost = [&](const char* key) {
    const Value& held = active.main["cluster"][key];
    return !held.text().empty() && held != wanted.main["cluster"][key];
  };
  if ((document == nullptr || !document->contains("config")) &&
      !is_lost("secretboxEncryptionSecret") && !is_lost("aescbcEncryptionSecret"))
    return std::nullopt;
  return "lose a key with which Kubernetes has encrypted its Secrets";
}

}  // namespace slipway::nodeconfig
