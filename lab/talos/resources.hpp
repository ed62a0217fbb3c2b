#pragma once

// Private to this library: the COSI resources that a node has.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lab/talos/node.hpp"

namespace slipway::lab::talos {

struct Resource {
  std::string id;
  /// Serialised.
  std::string proto;
  /// The same, as talosctl shows it.
  Value shown;
  int version = 1;
};

struct ResourceType {
  /// As in "MachineStatuses.runtime.talos.dev".
  std::string_view name;
  std::string_view space;
  /// Separated by spaces; the first is the singular.
  std::string_view aliases;
  /// `Title={.path}`, separated by commas.
  std::string_view columns;
  std::vector<Resource> (*list)(const Node&);
  bool is_sensitive = false;
};

std::span<const ResourceType> resource_types();

}  // namespace slipway::lab::talos
