#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace slipway {

using Bytes = std::int64_t;
inline constexpr Bytes kib = Bytes{1} << 10;
inline constexpr Bytes mib = Bytes{1} << 20;
inline constexpr Bytes gib = Bytes{1} << 30;

/// Needs a unit. 8G, 8GB, 8Gi and 8GiB all mean 8 x 2^30, as in Proxmox; 1.5Gi works too.
std::optional<Bytes> parse_size(std::string_view text);
/// Exact, in the largest unit that divides it: "8Gi", "1536Mi". parse_size reads it back.
std::string format_size(Bytes size);
/// Rounded, for people: "1.5 GiB".
std::string describe_size(Bytes size);

}  // namespace slipway
