#pragma once

// Talos is rid of etcd's data only by wiping all of /var, where Ceph's monitors and local volumes
// are too. To keep those, a control plane boots once with a config in which etcd exits at once and
// a static pod deletes its data, and then again with its own.

#include <string>
#include <vector>

#include "clients/talos/client.hpp"
#include "nodeconfig/talos/config.hpp"

namespace slipway::talos {

// These two ask the node, as its cluster may be dead. They throw while /var is not mounted.
/// The folders of monitors, local volumes and Longhorn replicas that a wipe would take.
std::vector<std::string> stores_in_var(const Client& client);
bool has_etcd_data(const Client& client);

bool clears_etcd(const nodeconfig::MachineConfig& config);
/// `image` must have `rm`.
nodeconfig::MachineConfig with_etcd_clearing(nodeconfig::MachineConfig config,
                                             const std::string& image);
nodeconfig::MachineConfig without_etcd_clearing(nodeconfig::MachineConfig config);

}  // namespace slipway::talos
