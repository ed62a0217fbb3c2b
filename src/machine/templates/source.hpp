#pragma once

// A template that the user made. slipway reads it and copies it, and never writes to it.

#include <set>
#include <string>

#include "clients/proxmox/templates.hpp"
#include "engine/change.hpp"
#include "fleet/model/fleet.hpp"
#include "machine/vm/inventory.hpp"

namespace slipway::templates {

/// On every copy.
inline constexpr const char* copy_tag = "slipway-template";

struct Source {
  /// Its VMID or its name, as the fleet file has it.
  std::string reference;
  proxmox::VmPlace place;
  proxmox::VmConfig config;
  std::string boot_slot;
  std::string boot_volume;
  Bytes boot_size = 0;
  /// Changes when the template is rebuilt under the same VMID or name.
  std::string fingerprint;

  [[nodiscard]] bool is_uefi() const { return config["bios"] == "ovmf"; }
  /// The storages that hold its disks.
  [[nodiscard]] std::set<std::string> storages() const;
  /// As in "template 9000 on pve1".
  [[nodiscard]] std::string label() const;
};

/// "" for a cluster that has no template.
std::string reference_of(const fleet::Cluster& cluster);

/// Throws if the cluster's template is missing, ambiguous, no template, or without a boot disk.
Source find_source(vm::Inventory& inventory, const fleet::Cluster& cluster);

/// Whether a VM with this hardware could start from the template's disk. `owner` names the pool or
/// node for the message.
engine::Diff check_machine(const Source& source, const fleet::MachineSettings& machine,
                           const std::string& owner);

/// The slots that hold disks, which leaves out CD-ROMs and the cloud-init drive.
std::set<std::string> disk_slots(const proxmox::VmConfig& config);

}  // namespace slipway::templates
