#pragma once

#include "state/lease.hpp"

namespace slipway::state {

/// For a store without process locks. A lease that ends days from now was written under a wrong
/// clock, and must not outlast a dead holder by that long. A living one stops at its next fence.
inline bool is_in_force(const std::optional<Lease>& lease, Time now) {
  constexpr Duration widest_skew = 48h;
  return lease && lease->expires > now && lease->expires < now + widest_skew;
}

}  // namespace slipway::state
