#include "distro/talos/volume_slots.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "machine/vm/record.hpp"
#include "nodeconfig/talos/machine_config.hpp"

namespace slipway::talos {

std::map<std::string, int> volume_slots(const Client& client) {
  const std::vector<Disk> disks = client.disks();
  std::map<std::string, int> slots;
  for (const Volume& volume : client.volumes()) {
    const auto disk = std::ranges::find(disks, volume.disk, &Disk::path);
    if (!volume.id.starts_with("u-") || disk == disks.end()) continue;
    for (int slot = 1; slot < vm::scsi_slots; ++slot) {
      if (is_one_of(nodeconfig::disk_link(slot), disk->symlinks)) slots[volume.id.substr(2)] = slot;
    }
  }
  return slots;
}

}  // namespace slipway::talos
