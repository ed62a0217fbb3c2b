#pragma once

// A tree read back, to learn what replacing it would do.

#include <optional>
#include <string>
#include <vector>

#include "gitops/tree.hpp"
#include "gitops/unit.hpp"

namespace slipway::gitops {

/// What a tree says of one unit.
struct Declared {
  bool is_from_hub = false;
  /// What the root's folder holds for it.
  std::vector<Value> declaration = {};
  /// Empty unless it is a chart.
  std::string namespace_name = {};
  std::string version = {};
  Value values = Value::map();
  /// The chart's name and values, or the objects. A list.
  Value content = Value::list();
  /// An engine leaves it in the cluster when it leaves git.
  bool is_kept = false;

  /// Whether both put the same into the cluster, however they say it.
  [[nodiscard]] bool installs_as(const Declared& other) const {
    return namespace_name == other.namespace_name && version == other.version &&
           content == other.content;
  }
};

bool has_cluster(const Tree& tree, const std::string& cluster);
/// nullopt if the tree lacks the unit, or its files are damaged.
std::optional<Declared> declared_in(const Tree& tree, const std::string& cluster,
                                    const std::string& unit);

/// Whether more than one upgrade of a storage component lies between them.
bool skips_a_minor(const Version& from, const Version& to);
/// Why a storage unit may not replace its own chart of that version in that namespace, if so.
std::optional<Error> obstacle_to_replacing(const std::string& cluster, const Unit& unit,
                                           const std::string& namespace_name,
                                           const std::string& version);

/// For a tree that will be pushed with no cluster being asked. Throws Error if putting `tree` in
/// the place of `earlier` would harm a component that stays.
void check_succession(const fleet::Fleet& fleet, const Tree& earlier, const Tree& tree);

}  // namespace slipway::gitops
