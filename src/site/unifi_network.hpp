#pragma once

#include "site/unifi_object.hpp"

namespace slipway::site {

/// The VLAN with its gateway and DHCP range. One that someone else made is used as it is. Clusters
/// on one VLAN share it.
class UnifiNetwork final : public UnifiObject {
 public:
  static constexpr const char* kind = "unifi-network";
  static std::string name_of(int vlan);

  /// `wanted` is null to remove it.
  UnifiNetwork(const Surroundings& context, const std::string& name, const fleet::Network* wanted);

  [[nodiscard]] bool is_slipways(const Value& live) const;

 private:
  Finding examine_wanted() override;
  Finding examine_unwanted() override;
  [[nodiscard]] Value describe() const;
  Finding use_foreign(const Value& live);

  const fleet::Network* wanted_;
};

/// What UniFi hands out by DHCP on networks that slipway did not make, by the network's title.
std::map<std::string, IpRange> foreign_dhcp_ranges(const Surroundings& context);

}  // namespace slipway::site
