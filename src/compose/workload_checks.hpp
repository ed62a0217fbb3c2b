#pragma once

#include <vector>

#include "compose/roster.hpp"

namespace slipway::compose {

/// After the plan: refuses changes that leave running pods with no node whose taints they tolerate,
/// and warns of those that leave none for later pods.
engine::Diff check_room_for_pods(const Roster& roster, const std::vector<engine::Change>& changes);

}  // namespace slipway::compose
