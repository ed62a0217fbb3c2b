#pragma once

// The cloud-config that turns a Debian or Ubuntu cloud image into a k3s node.

#include <string>
#include <vector>

#include "nodeconfig/k3s/config.hpp"

namespace slipway::nodeconfig {

/// Where a node writes how its first boot is going.
inline constexpr const char* k3s_first_boot_log = "/var/log/slipway-first-boot.log";

Secret k3s_user_data(const K3sNode& node);

/// The keys in the text of one `sshKeys` item, which may be a whole authorized_keys file. Throws,
/// quoting nothing, for a line that is no public key.
std::vector<std::string> read_ssh_keys(const std::string& text, const std::string& place);

/// A digest of each setting that reaches a node only at its first boot, by its name in the fleet
/// file. They are of what the user wrote, so a newer slipway that words the cloud-config
/// differently replaces no node.
Value k3s_first_boot_inputs(const fleet::Fleet& fleet, const fleet::Cluster& cluster,
                            const fleet::Node& node, const std::vector<std::string>& ssh_keys);

}  // namespace slipway::nodeconfig
