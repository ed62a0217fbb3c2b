// Configs that Talos takes, and with which it never finishes booting.
#pragma once

#include <map>

#include "fleet/model/fleet.hpp"
#include "nodeconfig/talos/config.hpp"

namespace slipway::nodeconfig {

/// Throws InputError if a patch leaves the kubelet or etcd none of the addresses that the node can
/// have.
void check_subnets(const MachineConfig& config, const fleet::Network& network,
                   const fleet::Node& node);

/// Throws InputError if a patch gives a part of Kubernetes a flag or feature gate with which that
/// version would not start.
void check_flags(const MachineConfig& config, const Version& kubernetes,
                 const std::vector<fleet::Patch>& patches);

/// The node's extensions that wait for an ExtensionServiceConfig which the config lacks, each with
/// the name that the document must have.
std::map<std::string, std::string> unconfigured_extensions(const MachineConfig& config,
                                                           const fleet::Node& node);

}  // namespace slipway::nodeconfig
