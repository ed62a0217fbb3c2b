#pragma once

#include <string>
#include <vector>

#include "lab/scenario/scenario.hpp"

namespace slipway::lab {

/// A server that the fleet names.
struct Peer {
  /// The key that names it.
  std::string place;
  /// A name or an address.
  std::string host;
};

std::vector<Peer> peers_of(const Value& fleet);

/// Gives the scenario its segments, endpoints and names, and its Proxmox hosts their addresses.
/// Its hosts and its UniFi must be there already.
void lay_out_networks(Scenario& scenario, const Value& fleet, const ScenarioOptions& options);

}  // namespace slipway::lab
