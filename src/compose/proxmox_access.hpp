#pragma once

// What the operator's Proxmox token must be allowed for a run.

#include <list>

#include "compose/roster.hpp"

namespace slipway::compose {

/// Whether the run is to give a cluster its first VMs that a controller makes, or new images for
/// them.
bool readies_a_controller(const Roster& roster);

/// Refuses, with the `pveum` lines that mend it, a token that the run could be refused with.
engine::Diff check_access(Workspace& workspace, const std::list<Roster>& rosters,
                          const Requests& requests, bool is_thorough);

}  // namespace slipway::compose
