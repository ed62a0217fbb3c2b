#pragma once

// Sets of addresses.

#include <cstdint>

#include "fleet/model/cluster.hpp"

namespace slipway::fleet {

/// Sorts the ranges, and joins those that overlap or touch.
IpRanges tidy(IpRanges ranges);
IpRanges without(const IpRanges& ranges, const IpRange& cut);
std::uint64_t count_addresses(const IpRanges& ranges);
bool holds(const IpRanges& ranges, Ipv4 address);
/// The subnet without its network and broadcast addresses.
IpRange host_range(const Cidr& subnet);

}  // namespace slipway::fleet
