#pragma once

// A backup is one sealed document (see state/cipher.hpp) named "backup". Its plain text is a line
// of JSON, {format, fleet, cluster, taken, state, images}, and then etcd's snapshot.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/workspace.hpp"

namespace slipway::talos {

struct Backup {
  std::string cluster;
  Time taken;
  /// The cluster's document, and the shared document's entries for its boot images.
  Value state;
  Value images;
  Secret snapshot;
};

/// Changes nothing, and needs no lease. `warnings` gets what the operator should know.
Backup take_backup(Workspace& workspace, const std::string& cluster,
                   std::vector<std::string>& warnings);

/// Stores it in that file; without one in `backups`, else beside the fleet file. Reads it back, and
/// returns where it is.
std::string store_backup(Workspace& workspace, const Backup& backup, const std::string& file);

inline constexpr std::string_view restore_step = "restore";

/// For one that is taken before a step which cannot be undone. It goes to `backups`, else to the
/// state's bucket, else to the config folder. Of those for that kind of step the last three stay,
/// and the one that was taken at `spared`. Returns where it is.
std::string store_automatic_backup(Workspace& workspace, const Backup& backup,
                                   std::string_view step, const std::optional<Time>& spared);

/// `source` is a file, or in a bucket a backup's name, its place as printed, or "latest". It must
/// be one of that cluster.
Backup load_backup(Workspace& workspace, const std::string& cluster, const std::string& source);

}  // namespace slipway::talos
