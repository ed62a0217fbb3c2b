#pragma once

#include <optional>
#include <string>

#include "fleet/model/pool.hpp"
#include "nodeconfig/talos/config.hpp"

namespace slipway::nodeconfig {

/// STATE, EPHEMERAL and the user volumes that the config has so far.
void encrypt_volumes(MachineConfig& config, fleet::Encryption encryption, int contract);

/// Talos takes a config that changes how existing data is encrypted, and then cannot read it. Each
/// of these completes "it would ...".
std::optional<std::string> volume_lockout(const MachineConfig& active, const MachineConfig& wanted);
std::optional<std::string> secrets_lockout(const MachineConfig& active,
                                           const MachineConfig& wanted);

}  // namespace slipway::nodeconfig
