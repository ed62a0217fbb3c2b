#pragma once

// What a Proxmox site has to offer a fleet that does not exist yet.

#include <optional>
#include <string>
#include <vector>

#include "base/ipv4.hpp"
#include "clients/proxmox/site.hpp"

namespace slipway::compose {

template <typename Thing>
struct Offer {
  Thing thing;
  /// How many hosts have it.
  std::size_t hosts = 0;
};

/// A host's own place on a bridge, which says what network that bridge is on.
struct HostAddress {
  std::string host;
  std::string bridge;
  Cidr address;
  std::optional<Ipv4> gateway;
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
  std::vector<HostAddress> addresses;
};

/// Only reads. Throws if the token sees too little to make a cluster with.
Discovery discover(proxmox::Api& api);

}  // namespace slipway::compose
