#pragma once

// An answer of the wrong shape must not pass for an empty one, which would say that a thing is
// gone.

#include <string>

#include "clients/proxmox/api.hpp"

namespace slipway::proxmox {

/// A list of maps, each with text or a number under `key`. Throws for any other answer.
Value get_rows(Api& api, const std::string& path, std::string_view key,
               const Parameters& parameters = {});

[[noreturn]] void throw_unexpected(const std::string& path);

/// 0 when missing. Kept between 0 and 4 PiB, so that sums and percentages cannot overflow.
Bytes size_in(const Value& field);

}  // namespace slipway::proxmox
