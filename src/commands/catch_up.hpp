#pragma once

// Bringing an older state of a cluster up to date with what its VMs and nodes show.

#include <string>
#include <vector>

#include "machine/vm/adoption.hpp"
#include "workspace/workspace.hpp"

namespace slipway::commands {

/// Edits the draft state of a cluster that is in the fleet file. `vms` is all that Proxmox has.
/// Returns a line for each thing that the operator should know, which calls the state `source`.
std::vector<std::string> catch_up(Workspace& workspace, const std::string& cluster,
                                  const std::vector<vm::FoundVm>& vms, const std::string& source);

/// Stores those entries of an older shared document that the cluster uses.
void bring_back_shared(state::Repository& repository, const std::string& cluster,
                       const Value& older);

}  // namespace slipway::commands
