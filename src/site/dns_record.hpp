#pragma once

#include "site/unifi_object.hpp"

namespace slipway::site {

Value a_record(const std::string& name, Ipv4 address);
Value srv_record(const std::string& name, const std::string& target, int port);

/// One static DNS record in UniFi. Others of the same name, as with an SRV name that clusters
/// share, are never touched.
class DnsRecord final : public UnifiObject {
 public:
  static constexpr const char* kind = "dns-record";
  /// As in "A k8s.example.net 10.0.0.2", which is what UniFi lets only one record have.
  static std::string name_of(const Value& record);

  /// `wanted` is null to remove it.
  DnsRecord(const Surroundings& context, const std::string& name, Value wanted = {});

 private:
  Finding examine_wanted() override;
  [[nodiscard]] bool is_in_any(const Value& records, const Value& live) const;

  Value wanted_;
};

}  // namespace slipway::site
