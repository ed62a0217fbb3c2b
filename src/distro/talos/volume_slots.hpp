#pragma once

#include <map>
#include <string>

#include "clients/talos/client.hpp"

namespace slipway::talos {

/// The SCSI slot under each of a node's user volumes, by name, as the node itself sees them.
std::map<std::string, int> volume_slots(const Client& client);

}  // namespace slipway::talos
