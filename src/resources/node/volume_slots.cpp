#include "resources/node/volume_slots.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "nodeconfig/talos/machine_config.hpp"
#include "resources/vm/record.hpp"

namespace slipway::node {

std::map<std::string, int> volume_slots(const talos::Client& client) {
  const std::vector<talos::Disk> disks = client.disks();
  std::map<std::string, int> slots;
  for (const talos::Volume& volume : client.volumes()) {
    const auto disk = std::ranges::find(disks, volume.disk, &talos::Disk::path);
    if (!volume.id.starts_with("u-") || disk == disks.end()) continue;
    for (int slot = 1; slot < vm::scsi_slots; ++slot) {
      if (is_one_of(nodeconfig::disk_link(slot), disk->symlinks)) slots[volume.id.substr(2)] = slot;
    }
  }
  return slots;
}

}  // namespace slipway::node
