#pragma once

// The folder `gitops.dir`:
//   clusters/<cluster>/extra/     the user's, and never read or written here
//   clusters/<cluster>/README.md  makes git keep the folder above `extra`
//   generated/<cluster>/root/     what the cluster's own engine syncs
//   generated/<cluster>/hub/      what its hub's engine syncs
//   generated/<cluster>/<unit>/   a unit's objects

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "fleet/model/fleet.hpp"

namespace slipway::gitops {

/// Text by path under `gitops.dir`.
using Tree = std::map<std::string, std::string>;

/// Empty for a fleet without `gitops`.
Tree render(const fleet::Fleet& fleet);

/// A path under `gitops.dir`, as one from the repository's root.
std::string repository_path(const fleet::Fleet& fleet, const std::string& path);

struct FileChange {
  enum class Action { create, update, remove };

  Action action = Action::create;
  /// Under `gitops.dir`.
  std::string path;

  bool operator==(const FileChange&) const = default;
};

/// The fleet's generated files as they are on disk.
Tree read_tree(const fleet::Fleet& fleet);
/// What write_tree() would do, sorted by path. Only a file whose first line says that this fleet
/// generated it is ever updated or removed; any other file in the way throws Error.
std::vector<FileChange> compare_tree(const fleet::Fleet& fleet, const Tree& tree);
/// Returns what it did.
std::vector<FileChange> write_tree(const fleet::Fleet& fleet, const Tree& tree);

/// Whether render() made this text for this fleet, as for a file found in a commit.
bool is_generated(const fleet::Fleet& fleet, std::string_view text);
/// The refusal to overwrite the file at `place`, if render() made it for another fleet.
std::optional<Error> why_another_fleets(const fleet::Fleet& fleet, const std::string& place,
                                        std::string_view text);

std::string to_string(FileChange::Action action);

}  // namespace slipway::gitops
