#pragma once

#include "fleet/load/field.hpp"
#include "fleet/model/fleet.hpp"

namespace slipway::fleet {

/// What Proxmox would refuse of a machine's keys together, or what could not boot with them. Each
/// key must be sound by itself.
void check_machine(const Field& field, const MachineSettings& machine, const Cluster& cluster,
                   const Pool& pool, Problems& problems);

}  // namespace slipway::fleet
