#pragma once

#include <string>

#include <gmock/gmock.h>

#include "tests/harness/world.hpp"

namespace slipway::test {

/// The cluster `k` from template 9000, with one pool `w`. Each further line goes into the cluster.
std::string k3s_fleet(int servers, int agents, const Words& cluster_lines = {});

Outcome destroy_k3s(World& world);
/// Each Node's kubelet version, by name.
std::map<std::string, std::string> k3s_versions(World& world);
/// k3s's config file on a running node.
Value k3s_config_on(World& world, const std::string& node);
/// The names of the first-boot ISOs that some storage holds.
Words first_boot_isos(World& world);
/// The writes to Proxmox since `site().clear_calls()` that have this text.
std::size_t writes_with(World& world, const std::string& text);

}  // namespace slipway::test
