#pragma once

// The little that patching must know of Talos's config types, which Talos has from reflection.

#include <string>
#include <string_view>
#include <vector>

#include "base/value.hpp"

namespace slipway::nodeconfig {

/// A path in a document: keys joined by points, with "[]" for any item of a list. It starts with
/// the kind, unless it is in the main document: "machine.network.interfaces[].vlans".
using SchemaPath = std::string;

/// Whether the path is one of the roots, or leads into one.
bool is_under(std::string_view path, std::initializer_list<std::string_view> roots);
SchemaPath child_path(const SchemaPath& parent, std::string_view key);

/// The patch's value stands in for the old one, where lists are otherwise joined and maps merged.
bool is_replaced_whole(const SchemaPath& path);
/// For a list whose items merge: the keys that identify an item, best first.
std::vector<std::string> item_keys(const SchemaPath& path);
/// A map whose values are all text, however they are written.
bool holds_text(const SchemaPath& path);
/// Talos has no type for what is under it, and compares the YAML types instead.
bool is_free_form(const SchemaPath& path);
/// Zero is a value of its own there, and not the lack of one.
bool takes_zero(const SchemaPath& path);
/// Deleting a key that it lacks is no mistake, as that depends on the fleet file.
bool may_lack_keys(const SchemaPath& path);

/// True in YAML 1.1's words too, as Talos reads them.
bool is_switched_on(const Value& flag);

/// The main document, and the two maps at its top.
bool is_section(const SchemaPath& path);

}  // namespace slipway::nodeconfig
