#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "tests/lifecycle/small_fleet.hpp"

namespace slipway::test {

using lab::proxmox::ClusterSetup;

inline const std::string worker = "a-w-1";

/// An administrator's call under that VM's path.
inline Value by_hand(World& world, const std::string& name, const std::string& method,
                     const std::string& below, const Parameters& parameters = {}) {
  const auto vm = vm_named(world, name);
  return world.proxmox().administer(
      method, fmt::format("/nodes/{}/qemu/{}{}", vm.host, vm.vmid, below), parameters);
}

inline WorldOptions on_one_host(const std::function<void(ClusterSetup&)>& change) {
  WorldOptions options = with_proxmox(change);
  options.scenario.hosts = 1;
  return options;
}

inline lab::proxmox::StorageSetup& storage_in(ClusterSetup& setup, const std::string& name) {
  return *std::ranges::find(setup.storages, name, &lab::proxmox::StorageSetup::name);
}

/// Someone else's, on pve1.
inline lab::proxmox::GuestSetup running_guest(const Parameters& config) {
  return {.vmid = 500,
          .name = "theirs",
          .host = "pve1",
          .kind = lab::proxmox::GuestSetup::Kind::running_vm,
          .config = config};
}

/// The token keeps only these roles, by path.
inline void limit_token(ClusterSetup& setup,
                        const std::vector<std::pair<std::string, std::string>>& grants) {
  const std::string user = setup.acls.at(0).subject;
  setup.acls.clear();
  for (const auto& [path, role] : grants) setup.acls.push_back({path, user, role});
}

}  // namespace slipway::test
