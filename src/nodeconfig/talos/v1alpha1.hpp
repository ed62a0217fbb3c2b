// Settings as the fields of the v1alpha1 document. Those that the contract has documents for go
// there when the config is written: see layout.hpp.
#pragma once

#include "nodeconfig/talos/settings.hpp"

namespace slipway::nodeconfig {

/// Talos would join a patch's list of resolvers, time servers or subnets to ours, or refuse its
/// newer form, so each is left out when one of `patches` states it. They are not applied.
MachineConfig write_v1alpha1(const NodeSettings& settings, const TalosSecrets& secrets,
                             const std::vector<fleet::Patch>& patches);

/// After the patches. Unless the config has the installer take the image's command line, it makes
/// GRUB's from the config.
void set_kernel_arguments(MachineConfig& config, const std::vector<std::string>& arguments);

void set_links(MachineConfig& config, const std::vector<Link>& links, std::optional<Ipv4> vip);

/// As strategic merge patches.
std::vector<Value> needed_by_components(const fleet::NodeNeeds& needs, const Value& annotations);

}  // namespace slipway::nodeconfig
