#pragma once

#include <vector>

#include "node/graph/roster.hpp"

namespace slipway::preflight {

/// After the plan: refuses changes that leave running pods with no node whose taints they tolerate,
/// and warns of those that leave none for later pods.
engine::Diff check_room_for_pods(const node::Roster& roster,
                                 const std::vector<engine::Change>& changes);

}  // namespace slipway::preflight
