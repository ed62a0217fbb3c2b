#pragma once

// Noticing that a cluster's state is lost, or older than the cluster. A VM that state does not know
// shows it. For all else that a run can change, such as a disk, a version or a record, an apply
// counts up `serial` in state and stamps that on the control planes' VMs.

#include <string>
#include <vector>

#include "compose/roster.hpp"
#include "resources/vm/stamp.hpp"

namespace slipway::compose {

vm::Stamp stamp_of(const Value& state);

/// `vms` are all that the state records, as they were just seen. For a cluster that `is_leaving`,
/// VMs that are not its own are only warned of.
engine::Diff check_state_is_current(Workspace& workspace, const std::string& cluster,
                                    const std::vector<const vm::Vm*>& vms, bool is_leaving);
engine::Diff check_state_is_current(Workspace& workspace, const Roster& roster);

/// Before an apply's first change. Of two runs with copies of one state, this throws in the later.
void stamp_beginning(const Roster& roster);
/// After its last, so that a copy from the middle of the run is older too. It throws nothing.
void stamp_end(const Roster& roster);

}  // namespace slipway::compose
