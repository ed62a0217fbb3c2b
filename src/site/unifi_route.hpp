#pragma once

#include "site/unifi_object.hpp"

namespace slipway::site {

/// The fewest prefixes that cover the load-balancer ranges.
std::vector<Cidr> routed_prefixes(const fleet::Network& network);

/// Sends one prefix onto the cluster's network. It is an interface route, not one to a next hop, so
/// that the gateway asks by ARP and finds whichever node announces an address.
class UnifiRoute final : public UnifiObject {
 public:
  static constexpr const char* kind = "unifi-route";

  /// `onto` is null to remove it.
  UnifiRoute(const Surroundings& context, const std::string& prefix, const fleet::Network* onto,
             bool is_network_managed = false);

 private:
  Finding examine_wanted() override;

  const fleet::Network* onto_;
  bool is_network_managed_;
};

}  // namespace slipway::site
