#pragma once

// On-demand VMs as Proxmox alone shows them, for when the record is lost or out of reach.

#include <functional>
#include <string>
#include <vector>

#include "autoscaler/record.hpp"
#include "autoscaler/settings.hpp"
#include "clients/proxmox/site.hpp"

namespace slipway::autoscaler {

struct MarkedVms {
  /// Each is `joined`, and of no generation.
  std::vector<Instance> found;
  /// Why a VM in the allotment could be one, and cannot be told to be.
  std::vector<std::string> doubts;
};

/// The cluster's VMs within the allotment, other than those that `is_known` by VMID. A disk counts
/// as the node's own only in the first `disk_counts[pool]` SCSI slots, or else in the first.
MarkedVms find_marked_vms(proxmox::Api& api, const proxmox::Listing& listing,
                          const vm::Owner& owner, const Allotment& allotment,
                          const std::map<std::string, int>& disk_counts,
                          const std::function<bool(int)>& is_known);

}  // namespace slipway::autoscaler
