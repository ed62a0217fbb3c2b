#pragma once

// Noticing that a cluster's state is lost, or older than the cluster. A VM that state does not know
// shows it. For all else that a run can change, such as a disk, a version or a record, an apply
// counts up `serial` in state and stamps that on the control planes' VMs.

#include <string>
#include <vector>

#include "machine/vm/stamp.hpp"
#include "node/graph/roster.hpp"

namespace slipway::preflight {

inline vm::Stamp stamp_of(const node::ClusterRecord& it) { return {it.id, it.serial, it.run}; }

/// `vms` are all that the state records, as they were just seen. For a cluster that `is_leaving`,
/// VMs that are not its own are only warned of.
engine::Diff check_state_is_current(Workspace& workspace, const std::string& cluster,
                                    const std::vector<const vm::Vm*>& vms, bool is_leaving);
engine::Diff check_state_is_current(Workspace& workspace, const node::Roster& roster);

/// Before an apply's first change. Of two runs with copies of one state, this throws in the later.
void stamp_beginning(const node::Roster& roster);
/// After its last, so that a copy from the middle of the run is older too. It throws nothing.
void stamp_end(const node::Roster& roster);

}  // namespace slipway::preflight
