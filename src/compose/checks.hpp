#pragma once

// What can be found out before the first write.

#include <list>
#include <string>
#include <vector>

#include "compose/roster.hpp"

namespace slipway::compose {

/// The hosts that the file names exist and can take writes.
engine::Diff check_hosts(Workspace& workspace);
/// What a cluster cannot change once it has nodes is as it was.
engine::Diff check_fixed_settings(const Roster& roster);
/// Talos tells how an upgrade is going only while its kubelets have certificates.
engine::Diff check_cert_approver(const Roster& roster);
void record_fixed_settings(const Roster& roster);

/// No cluster gets a secret that opens more than itself.
engine::Diff check_credentials(Workspace& workspace, const std::list<Roster>& rosters);

/// Whether a VM is to be made or its hardware changed.
bool changes_hardware(const Roster& roster, const PlannedNode& planned);
/// Each VM's host has its storages, bridges, VLANs and devices. Unless `all`, only for VMs that
/// change.
engine::Diff check_fit(Workspace& workspace, const std::list<Roster>& rosters, bool all);
/// No default range is taken on a shared subnet, and no address that a host or DHCP is known to
/// have.
engine::Diff check_ranges(Workspace& workspace, const std::list<Roster>& rosters);
/// Nothing answers at an address that is about to be given out.
engine::Diff check_addresses(Workspace& workspace, const std::list<Roster>& rosters);
/// The Image Factory has each version and extension.
engine::Diff check_factory(Workspace& workspace, const std::vector<vm::Spec>& specs);
/// If talosctl is on the PATH, what it thinks of the configs that patches shape. Only warnings,
/// since it may be older than the nodes.
engine::Diff check_with_talosctl(Workspace& workspace, const std::list<Roster>& rosters);

}  // namespace slipway::compose
