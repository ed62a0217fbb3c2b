#pragma once

#include <string>

#include "engine/change.hpp"
#include "machine/vm/access.hpp"

namespace slipway::vm {

/// What the token lacks of that, as in "SDN.Use on /sdn/zones/lab/k8s; Sys.Audit on /nodes", or "".
std::string lacking_privileges(proxmox::Api& api, const Access& access);

/// The one refusal names each missing privilege and path, and its hint holds the `pveum` lines that
/// grant them.
engine::Diff check_privileges(proxmox::Api& api, const Access& access);

}  // namespace slipway::vm
