#pragma once

#include <map>
#include <string>

#include "clients/talos/client.hpp"

namespace slipway::node {

/// The SCSI slot under each of a node's user volumes, by name, as the node itself sees them.
std::map<std::string, int> volume_slots(const talos::Client& client);

}  // namespace slipway::node
