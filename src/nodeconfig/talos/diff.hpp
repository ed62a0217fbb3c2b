#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nodeconfig/talos/config.hpp"

namespace slipway::nodeconfig {

/// Safe to print: each value is one line, and "(secret)" where it may be one.
struct FieldChange {
  /// As in "machine.network.interfaces[0].mtu" or "UserVolumeConfig/data.filesystem.type".
  std::string path;
  /// nullopt where the field is absent.
  std::optional<std::string> before;
  std::optional<std::string> after;
  /// The node refuses it without a reboot, or takes it but acts on it only when it boots.
  bool needs_reboot = false;

  /// Where a document has what `path` names in the main one.
  std::string written_at = {};

  /// `path: before -> after`.
  [[nodiscard]] std::string str() const;
};

/// The path of the one change that names the documents into which, or from which, settings move.
inline constexpr const char* layout_path = "documents";

/// Empty when the two differ only in spelling, comments, or the order of keys and documents.
/// `talos` is the version that the node runs.
std::vector<FieldChange> diff_configs(const MachineConfig& before, const MachineConfig& after,
                                      const Version& talos);

/// If so, apply with ApplyMode::staged and reboot; else with ApplyMode::no_reboot.
bool needs_reboot(const std::vector<FieldChange>& changes);

}  // namespace slipway::nodeconfig
