#pragma once

// What the operator's Proxmox token must be allowed for a run.

#include <list>

#include "node/graph/roster.hpp"

namespace slipway::preflight {

/// Whether the run is to give a cluster its first VMs that a controller makes, or new images for
/// them.
bool readies_a_controller(const node::Roster& roster);

/// Refuses, with the `pveum` lines that mend it, a token that the run could be refused with.
engine::Diff check_access(Workspace& workspace, const std::list<node::Roster>& rosters,
                          const node::Requests& requests, bool is_thorough);

}  // namespace slipway::preflight
