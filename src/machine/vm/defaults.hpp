#pragma once

#include <string>

namespace slipway::vm {

/// Whether Proxmox reads the two values of an option, or of a part of one, alike. "" stands for a
/// value that is left out, and so for Proxmox's default.
bool means_the_same(const std::string& key, const std::string& a, const std::string& b);

}  // namespace slipway::vm
