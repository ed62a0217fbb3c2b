#pragma once

// The components that slipway knows, one file each in catalog/. docs/catalog.md has the format.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/value.hpp"

namespace slipway::catalog {

struct Entry {
  std::string name;
  std::string summary;
  /// The recommended version, which all of its charts share.
  std::string version;
  std::string namespace_name;
  /// Other things refer to the namespace by name, so the fleet file may not change it.
  bool fixed_namespace = false;
  /// Empty when the namespace is not slipway's to label.
  std::string pod_security;
  /// Capabilities, such as "ingress".
  std::vector<std::string> provides;
  /// The API groups that exist once it runs.
  std::vector<std::string> crd_groups;
  /// Set when it provides "ingress". The second is a pattern.
  std::string ingress_class;
  Value ingress_login;
  /// Set when it provides "address-pool": the annotation by which a Service asks for an address.
  std::string address_annotation;
  /// No longer maintained, so another provider of the same thing serves before it.
  bool retired = false;
  /// Nothing else can run before it, so slipway installs it whoever manages it later.
  bool bootstrap = false;
  /// Holds users' data.
  bool storage = false;
  /// Stays in the cluster when it leaves git. True of all bootstrap and storage components.
  bool keep = false;
  /// Its charts can be told where to run.
  bool placeable = false;
  /// The last Kubernetes minor that the recommended version supports, if it has one.
  std::optional<int> newest_kubernetes;
  Duration timeout = 15min;
  /// Its own keys in the fleet file.
  Value keys;

  /// The parts that depend on the cluster and on a node, as patterns for expand().
  Value definition;
  Value nodes;
};

/// Throws Error for a key that the format lacks.
Entry parse_entry(const std::string& name, std::string_view text);

/// Sorted by name.
const std::vector<Entry>& entries();
/// Null when there is none.
const Entry* find(std::string_view name);

std::vector<std::string> known_names();
/// The entries that have this capability or API group.
std::vector<std::string> providers_of(std::string_view capability);

}  // namespace slipway::catalog
