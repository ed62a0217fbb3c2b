#pragma once

// Proxmox's own cloud-init drive gives a Talos node its address, and holds no secret. Talos reads
// it at every boot, and a gateway from there wins over the machine config's. A node that began with
// a first-boot ISO goes on with what that said, until it is given such a drive.

#include "machine/vm/settings.hpp"

namespace slipway::vm {

/// The options that a new drive is made from.
proxmox::Settings cloud_init_settings(const VmSpec& spec, const VmRecord& record);
/// The value that makes the drive.
std::string new_cloud_init_drive(const VmSpec& spec);
/// The drive's volume has a fixed name, so one that an earlier VM left stops the create.
std::string leftover_hint(const VmRecord& record);
/// What a first-boot ISO that is made now says of each NIC. Empty unless the guest is Talos.
proxmox::Settings nics_to_seed(const VmSpec& spec, const VmRecord& record);
/// Its first-boot ISO is out of the drive.
bool has_ejected_seed(const proxmox::VmConfig& config);
/// What the node remembers of that ISO is no longer true.
bool needs_cloud_init_drive(const VmSpec& spec, const VmRecord& record,
                            const proxmox::VmConfig& config);
/// wanted_settings(), and the drive's options if the VM has or needs one.
proxmox::Settings kept_settings(const VmSpec& spec, const VmRecord& record,
                                const proxmox::VmConfig& config);

}  // namespace slipway::vm
