#pragma once

// The values that Proxmox takes for the options that a fleet may pass on.

#include <map>
#include <optional>
#include <string>

#include "fleet/load/proxmox_options.hpp"

namespace slipway::fleet {

std::optional<OptionRefusal> refuse_vm_value(const std::string& key, const std::string& value);
std::optional<OptionRefusal> refuse_disk_value(const std::string& key, const std::string& value);
/// The parts of a value such as "std,memory=32". The one without a name is under `first`.
std::map<std::string, std::string> parts_of_option(const std::string& value,
                                                   const std::string& first = {});

}  // namespace slipway::fleet
