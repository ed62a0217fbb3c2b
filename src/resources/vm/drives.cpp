#include "resources/vm/drives.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "clients/proxmox/property_string.hpp"

namespace slipway::vm {
namespace {

/// EFI variables, TPM state and the cloud-init drive are parts of the machine, not anyone's data.
bool is_disk_slot(const std::string& key) {
  const std::size_t digits = key.find_first_of("0123456789");
  return digits != std::string::npos &&
         is_one_of(key.substr(0, digits), {"scsi", "virtio", "sata", "ide", "unused"});
}

}  // namespace

Drive Drive::parse(const std::string& value) {
  const auto options = proxmox::PropertyString::parse(value, "file");
  const std::string size = options.get("size");
  return {options.head(), options.head().substr(0, options.head().find(':')),
          parse_size(size).value_or(parse_int(size).value_or(0))};
}

bool Drive::belongs_to(int vmid) const {
  const std::string name = volume.substr(volume.find_last_of(":/") + 1);
  const bool is_in_folder = contains(volume, fmt::format(":{}/", vmid));
  return (is_in_folder || name.starts_with(fmt::format("vm-{}-", vmid))) &&
         !name.starts_with(fmt::format("vm-{}-cloudinit", vmid));
}

void note_volumes(VmRecord& record, const proxmox::VmConfig& config) {
  // Proxmox gives a deleted volume's name to the next disk, whoever adds it.
  std::erase_if(record.volumes, [&](const std::string& volume) {
    const auto holds_it = [&](const auto& entry) {
      return is_disk_slot(entry.first) && Drive::parse(entry.second).volume == volume;
    };
    return std::ranges::none_of(config.next, holds_it) &&
           std::ranges::none_of(config.running, holds_it);
  });
  for (const auto& [name, disk] : record.disks) {
    const Drive drive = Drive::parse(config[disk.key()]);
    if (disk.is_requested && drive.belongs_to(record.vmid)) record.volumes.insert(drive.volume);
  }
}

std::vector<std::string> endangered_disks(const VmRecord& record, const proxmox::VmConfig& config) {
  proxmox::Settings all = config.next;
  all.insert(config.running.begin(), config.running.end());
  std::vector<std::string> disks;
  for (const auto& [key, value] : all) {
    if (!is_disk_slot(key)) continue;
    const Drive drive = Drive::parse(value);
    if (drive.belongs_to(record.vmid) && !record.volumes.contains(drive.volume)) {
      disks.push_back(fmt::format("{} ({})", key, printable(drive.volume)));
    }
  }
  return disks;
}

}  // namespace slipway::vm
