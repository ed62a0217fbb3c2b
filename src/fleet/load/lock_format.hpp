#pragma once

#include <string_view>

#include "fleet/model/fleet.hpp"

namespace slipway::fleet {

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
