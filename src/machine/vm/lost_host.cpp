#include "machine/vm/lost_host.hpp"

#include <fmt/core.h>

#include "clients/proxmox/api_error.hpp"

namespace slipway::vm {

HostState state_of_host(const proxmox::Listing& listing, const std::string& host) {
  const proxmox::Host* found = listing.find_host(host);
  if (found == nullptr) return HostState::removed;
  return found->is_online ? HostState::up : HostState::down;
}

std::string way_out(const proxmox::Listing& listing, const std::string& host, int vmid) {
  return fmt::format(
      "{}, run `rm /etc/pve/nodes/{}/qemu-server/{}.conf` on another host and the VM counts as "
      "deleted; if its disks are on shared storage, move that file to another host's folder "
      "instead",
      state_of_host(listing, host) == HostState::removed
          ? fmt::format("as {} has left the Proxmox cluster", host)
          : fmt::format("bring {} back. If it is lost for good", host),
      host, vmid);
}

HostState reach(Inventory& inventory, proxmox::StoredFile& file,
                const std::function<void()>& look) {
  try {
    look();
    return HostState::up;
  } catch (const proxmox::ApiError& error) {
    if (error.cause() != proxmox::ApiError::Cause::host_unreachable ||
        state_of_host(*inventory.fresh_listing(), file.host) == HostState::up) {
      throw;
    }
  }
  const auto listing = inventory.listing();
  for (const proxmox::Host& host : listing->hosts) {
    const proxmox::Storage* storage =
        host.is_online ? inventory.facts(host.name).find_storage(file.storage) : nullptr;
    if (storage == nullptr || !storage->is_shared || !storage->is_active) continue;
    file.host = host.name;
    look();
    return HostState::up;
  }
  return state_of_host(*listing, file.host);
}

}  // namespace slipway::vm
