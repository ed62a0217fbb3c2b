#pragma once

#include <string>

#include "fleet/model.hpp"

namespace slipway::fleet {

/// Whether the cluster has a Proxmox pool of its own for the VMs that its controller makes. Proxmox
/// drops a VM's permissions with the VM, so only a pool can confine a token that makes them.
bool has_on_demand_pool(const Fleet& fleet, const Cluster& cluster);
/// Where those VMs go: that pool, or else `proxmox.pool`, which may be "".
std::string on_demand_pool(const Fleet& fleet, const Cluster& cluster);

}  // namespace slipway::fleet
