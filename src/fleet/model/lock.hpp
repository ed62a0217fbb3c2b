#pragma once

// fleet.lock: each default that a newer slipway might choose differently, and each address that
// git needs.

#include <map>
#include <optional>
#include <string>

#include "base/ipv4.hpp"
#include "base/version.hpp"

namespace slipway::fleet {

inline constexpr int lock_format = 1;

struct ClusterLock {
  std::optional<Version> talos = {};
  std::optional<Version> kubernetes = {};
  /// The Talos minor at creation, unless the file has stated another. Upgrades keep it.
  std::optional<int> contract = {};
  std::optional<bool> schedulable = {};
  /// Versions, by catalogue component.
  std::map<std::string, std::string> charts = {};
  /// By "<component>", or "<component>/<service>".
  std::map<std::string, Ipv4> load_balancers = {};

  bool operator==(const ClusterLock&) const = default;
};

struct Lock {
  std::map<std::string, ClusterLock> clusters;

  bool operator==(const Lock&) const = default;
};

}  // namespace slipway::fleet
