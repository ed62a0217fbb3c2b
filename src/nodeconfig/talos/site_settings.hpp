#pragma once

// How a node fits into its site: links, names, time and registries. These are written as v1alpha1
// fields, which Talos 1.10 to 1.14 all take, and not as the documents that only 1.12 and later
// know.

#include <vector>

#include "fleet/model.hpp"
#include "nodeconfig/seed/node_facts.hpp"
#include "nodeconfig/talos/config.hpp"

namespace slipway::nodeconfig {

void set_links(MachineConfig& config, const std::vector<Link>& links, std::optional<Ipv4> vip);

/// DNS, NTP, and the subnet that the kubelet and etcd use. Talos would join a patch's list to ours,
/// or refuse its newer form, so each is left out when one of `patches` states it.
void set_network_defaults(MachineConfig& config, const fleet::Network& network, fleet::Role role,
                          const std::vector<fleet::Patch>& patches);

void set_registries(MachineConfig& config, const fleet::Mirrors& mirrors);

}  // namespace slipway::nodeconfig
