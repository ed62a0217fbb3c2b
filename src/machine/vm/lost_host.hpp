#pragma once

// What slipway made on a host that is down, perhaps for good, must not hold up work elsewhere.

#include <functional>
#include <string>

#include "clients/proxmox/files.hpp"
#include "machine/vm/inventory.hpp"

namespace slipway::vm {

enum class HostState {
  up,
  /// It may come back, so what it holds is unknown.
  down,
  /// It is no longer in the Proxmox cluster, though its VMs' configs may be.
  removed,
};

HostState state_of_host(const proxmox::Listing& listing, const std::string& host);
/// What the operator can do about a VM on a host that does not answer.
std::string way_out(const proxmox::Listing& listing, const std::string& host, int vmid);

/// Runs `look`, which asks for the file. If its host is not up, `file` is moved to one that shares
/// its storage, and `look` runs again. Returns `up` if either had an answer.
HostState reach(Inventory& inventory, proxmox::StoredFile& file, const std::function<void()>& look);

}  // namespace slipway::vm
