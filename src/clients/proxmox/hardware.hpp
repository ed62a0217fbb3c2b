#pragma once

// What a host can give a VM, beyond its cores, memory and bridges.

#include <optional>
#include <string>
#include <vector>

#include "clients/proxmox/api.hpp"

namespace slipway::proxmox {

/// One device or directory of a resource mapping.
struct MappedDevice {
  std::string mapping;
  std::string host;
  /// For PCI, as in "0000:01:00.0".
  std::string path;
};

/// `kind` is "pci", "usb" or "dir".
std::vector<MappedDevice> list_mapped_devices(Api& api, const std::string& kind);
/// How many more mediated devices of that type it can make now. nullopt if the token may not ask.
std::optional<int> free_mediated_devices(Api& api, const MappedDevice& device,
                                         const std::string& type);
std::vector<std::string> list_cpu_models(Api& api, const std::string& host);
/// The largest MTU that any of the host's interfaces states; 0 if none does.
int largest_mtu(Api& api, const std::string& host);
/// nullopt if the token may not audit that vnet.
std::optional<bool> is_vnet_vlan_aware(Api& api, const std::string& vnet);
/// Whether a ZFS storage makes disks without reserving their space.
bool is_sparse(Api& api, const std::string& storage);
/// The ids of the disks on a storage, as far as the token may see them.
std::vector<std::string> list_disk_volumes(Api& api, const std::string& host,
                                           const std::string& storage);

}  // namespace slipway::proxmox
