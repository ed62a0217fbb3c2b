#pragma once

// An on-demand node's first-boot ISO holds a join token, and is uploaded before its VM exists. If
// the record is lost just then, or out of reach, only the ISO's name can say whose it is.

#include <string>
#include <vector>

#include "clients/proxmox/files.hpp"
#include "machine/vm/inventory.hpp"

namespace slipway::autoscaler {

/// Half of it is random, and half ties that to the cluster and the node. The ISO's name has it.
std::string make_nonce(const std::string& cluster_id, const std::string& node);

/// The ISOs of the cluster's on-demand nodes, on each host that is online.
std::vector<proxmox::StoredFile> find_seeds(vm::Inventory& inventory, const std::string& cluster_id,
                                            const std::string& storage);

}  // namespace slipway::autoscaler
