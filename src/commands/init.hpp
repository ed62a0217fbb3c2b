#pragma once

// What a Proxmox site has to offer a fleet that does not exist yet.

#include <optional>
#include <string>
#include <vector>

#include "clients/proxmox/site.hpp"

namespace slipway::commands {

template <typename Thing>
struct Offer {
  Thing thing;
  /// How many hosts have it.
  std::size_t hosts = 0;
};

struct Discovery {
  /// Those that are online.
  std::vector<proxmox::Host> hosts;
  /// Memory that no running guest has been given.
  Bytes free_memory = 0;
  /// Each list has the best choice first.
  std::vector<Offer<proxmox::Storage>> disk_storages;
  std::vector<Offer<proxmox::Storage>> image_storages;
  std::vector<Offer<proxmox::Bridge>> bridges;
  std::vector<proxmox::HostAddress> addresses;
};

/// Only reads. Throws if the token sees too little to make a cluster with.
Discovery discover(proxmox::Api& api);

}  // namespace slipway::commands
