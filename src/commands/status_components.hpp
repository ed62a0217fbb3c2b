#pragma once

#include <string>
#include <vector>

#include "commands/status.hpp"

namespace slipway::commands {

/// In the order of installation. Each is unknown if the cluster cannot be seen.
std::vector<ComponentStatus> read_components(Workspace& workspace, const std::string& cluster,
                                             bool is_visible);

/// The names that read_credential() takes.
std::vector<std::string> credential_names(const fleet::Fleet& fleet, const std::string& cluster);
/// From the Secret in the cluster, which is what the component really uses.
Secret read_credential(Workspace& workspace, const std::string& cluster, const std::string& name);

}  // namespace slipway::commands
