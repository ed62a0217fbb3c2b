#pragma once

// fleet.lock: each default that a newer slipway might choose differently, and each address that
// git needs.

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/ipv4.hpp"
#include "base/value.hpp"
#include "base/version.hpp"

namespace slipway::fleet {

struct Fleet;

inline constexpr int lock_format = 1;

struct ClusterLock {
  std::optional<Version> talos = {};
  std::optional<Version> kubernetes = {};
  /// The Talos minor at creation, at most newest_contract. Upgrades keep it.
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

/// Throws InputError, also for a format newer than this build's.
Lock parse_lock(std::string_view text, const std::string& file = "fleet.lock");
/// Equal locks give equal text.
std::string format_lock(const Lock& lock);

/// What fleet.lock should now hold. Entries of clusters that the file lacks are kept.
Lock updated_lock(const Fleet& fleet);

/// One cluster's entry, for keeping a copy in state. Reading throws InputError.
Value to_value(const ClusterLock& entry);
ClusterLock cluster_lock_from(const Value& value, const std::string& file = "state");

}  // namespace slipway::fleet
