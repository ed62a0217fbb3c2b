#pragma once

// Whether a node's VM can be made, and would work, on one host.

#include <optional>
#include <string>

#include "engine/change.hpp"
#include "machine/vm/inventory.hpp"
#include "machine/vm/settings.hpp"

namespace slipway::vm {

/// The hosts that the node names, or else all.
std::vector<std::string> candidate_hosts(const proxmox::Listing& listing,
                                         const std::vector<std::string>& named);

/// Why the host is no place for it: it is down, or lacks a storage, a device, the CPU or an option.
std::optional<std::string> why_unfit(Inventory& inventory, const VmSpec& spec,
                                     const std::string& host);

/// Nothing that an earlier VM of that id left is in the way of making this one.
engine::Diff check_leftovers(Inventory& inventory, const VmSpec& spec, const VmRecord& record);

/// Proxmox accepts any bridge, tag and MTU, and the VM then fails to start or is cut off.
engine::Diff check_network(Inventory& inventory, const VmSpec& spec, const std::string& host);

/// What would let the host's image storage hold `import` or `iso` content.
std::string how_to_allow(Inventory& inventory, const VmSpec& spec, const std::string& host,
                         const std::string& content);

/// The way that the file asks for, or the ISO where the host cannot import a disk image. Throws if
/// the image storage can hold neither.
fleet::Boot boot_method(Inventory& inventory, const VmSpec& spec, const fleet::Cluster& cluster,
                        const std::string& host);

}  // namespace slipway::vm
