#pragma once

#include <algorithm>
#include <string>

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "tests/harness/world.hpp"

namespace slipway::test {

/// What a test adds to a fleet of one control plane and one worker, as keys of a flow map.
struct Extras {
  std::string proxmox = {};
  std::string cluster = {};
  std::string network = {};
  std::string worker = {};
  int workers = 1;
};

inline std::string small_fleet(const Extras& extras = {}) {
  const auto more = [](const std::string& keys) { return keys.empty() ? keys : ", " + keys; };
  return "version: 1\nname: site\n"
         "proxmox: {endpoint: 'https://pve.example.net:8006', storage: local-lvm" +
         more(extras.proxmox) + "}\nclusters:\n  a: {network: {subnet: 10.1.0.0/24" +
         more(extras.network) +
         "}, controlPlane: {count: 1}, workers: {w: {count: " + std::to_string(extras.workers) +
         more(extras.worker) + "}}" + more(extras.cluster) + "}\n";
}

inline Outcome apply(World& world) { return world.run({"apply", "--yes"}); }

inline Outcome destroy(World& world) {
  return world.run({"destroy", "--all", "--yes", "--allow-data-loss", "a"});
}

inline lab::proxmox::VmView vm_named(World& world, const std::string& name) {
  return world.proxmox().find_vm(name).value();
}

inline std::ptrdiff_t count_writes(const World& world, const std::string& ending) {
  return std::ranges::count_if(world.proxmox_writes(),
                               [&](const std::string& write) { return write.ends_with(ending); });
}

/// The apply fails, saying all of this, before it has written anything to Proxmox.
inline testing::AssertionResult is_refused_early(World& world, const Words& said) {
  const testing::AssertionResult refused = apply(world).is(1, said);
  if (!refused || world.proxmox_writes().empty()) return refused;
  return testing::AssertionFailure() << "it first sent " << join(world.proxmox_writes(), ", ");
}

inline WorldOptions with_proxmox(const std::function<void(lab::proxmox::ClusterSetup&)>& change,
                                 int major = 9) {
  return {.scenario = {.pve_major = major},
          .adjust = [change](lab::Scenario& scenario) { change(scenario.site.proxmox); }};
}

}  // namespace slipway::test
