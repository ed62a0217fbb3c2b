#pragma once

#include <string>
#include <vector>

#include "base/ipv4.hpp"

namespace slipway {

/// What this machine's resolver gives for the name; nothing if it has no answer.
std::vector<Ipv4> look_up_name(const std::string& name);

}  // namespace slipway
