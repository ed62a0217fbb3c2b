#pragma once

// What outlives a VM and names it: backup jobs, replication jobs, and HA's resources and rules.

#include "lab/proxmox/call.hpp"

namespace slipway::lab::proxmox {

/// The fields as a row of a list.
Value row_of(const Settings& settings);
/// Takes the item out of the list under `key`, and deletes each entry whose list that empties.
void strike_from_lists(std::map<std::string, Settings>& entries, const std::string& key,
                       const std::string& item);
/// Fails as deleting the VM without `purge` does.
void require_no_replication(const Cluster& cluster, int vmid);
/// What `purge` does. Copies on a replication target stay.
void purge_vmid(Cluster& cluster, int vmid);
/// The scheduler's work on replication jobs that are marked for removal.
void run_replication(Cluster& cluster);

}  // namespace slipway::lab::proxmox
