#pragma once

// The addresses that a cluster is about to take. Those that it has already are never judged again.

#include <string>
#include <vector>

#include "node/graph/roster.hpp"

namespace slipway::preflight {

struct NewRange {
  enum class Use {
    /// One address, which is in use at once.
    single,
    /// A controller gives these out later, and asks nobody.
    pool,
    /// slipway takes from these, and checks each one then.
    reserve,
  };

  IpRange range;
  Use use;
  /// As in "the VIP of home".
  std::string meant_for;
  /// The key under `network` whose range it is, if any.
  std::string key;
  Cidr subnet;
};

std::vector<NewRange> new_ranges(const node::Roster& roster);
std::map<std::string, fleet::IpRanges> ranges_to_record(const fleet::Cluster& spec);

}  // namespace slipway::preflight
