#pragma once

// From a node in the fleet file to Proxmox's options.

#include <string>

#include "clients/proxmox/vms.hpp"
#include "machine/vm/marker.hpp"
#include "machine/vm/spec.hpp"

namespace slipway::vm {

// Both exist on i440fx and on q35 machines.
inline constexpr const char* seed_slot = "ide0";
inline constexpr const char* install_slot = "ide2";

/// The options that slipway keeps true. A disk's entry has its options, without a volume.
proxmox::Settings wanted_settings(const VmSpec& spec, const VmRecord& record);
/// The options that a VM has unless `vm` says otherwise.
proxmox::Settings initial_options(const VmSpec& spec);
/// Both of those, and what is set only once. `image` is the volume to import or to boot from.
proxmox::Settings create_settings(const VmSpec& spec, const VmRecord& record, const Owner& owner,
                                  const std::string& image);
/// The wanted options of a disk, on a new volume.
std::string allocation(const fleet::DataDisk& disk, const std::string& options);
/// Adds the wanted options to those that the record calls slipway's.
void claim_options(VmRecord& record, const proxmox::Settings& wanted);

}  // namespace slipway::vm
