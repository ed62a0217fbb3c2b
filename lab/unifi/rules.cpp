#include "lab/unifi/rules.hpp"

#include <algorithm>
#include <cctype>

#include "base/ipv4.hpp"
#include "base/text.hpp"

namespace slipway::lab::unifi {
namespace {

void require(bool holds, const std::string& code = "InvalidPayload") {
  if (!holds) throw Refusal(code);
}

bool is_between(const Value& number, std::int64_t low, std::int64_t high) {
  const auto value = number.to_int();
  return value && low <= *value && *value <= high;
}

bool is_address(const Value& value) { return Ipv4::parse(value.text()).has_value(); }

bool is_name(const Value& value) {
  return value.is_string() && !value.text().empty() && value.text().size() <= 128;
}

bool is_domain(const Value& value) {
  const auto is_label = [](const std::string& label) {
    return !label.empty() && label.size() <= 63 && std::ranges::all_of(label, [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '-' || c == '_';
    });
  };
  const std::string& text = value.text();
  return is_name(value) &&
         std::ranges::all_of(split(text.substr(text.starts_with("*.") ? 2 : 0), '.'), is_label);
}

/// A field that is not set must be left out, rather than sent as "".
void check_fields(const Value& object) {
  require(object.is_map() && is_name(object["name"]));
  for (const Value::Entry& field : object.entries()) {
    require(!field.value.is_string() || !field.value.text().empty());
    if (field.key.ends_with("enabled")) require(field.value.type() == Value::Type::boolean);
  }
}

/// A VLAN counts only with `vlan_enabled`; without, the network asks for the untagged one.
std::int64_t vlan_of(const Value& network) {
  return network["vlan_enabled"].is_true() ? network["vlan"].to_int().value_or(0) : 0;
}

void check_dhcp(const Value& network, const Cidr& gateway) {
  for (const char* key : {"dhcpd_start", "dhcpd_stop", "dhcpd_dns_1", "dhcpd_dns_2"}) {
    require(!network.contains(key) || is_address(network[key]));
  }
  require(!network.contains("dhcpd_leasetime") ||
          is_between(network["dhcpd_leasetime"], 1, 31536000));
  if (!network["dhcpd_enabled"].is_true()) return;
  const auto range =
      IpRange::parse(network["dhcpd_start"].text() + "-" + network["dhcpd_stop"].text());
  require(range && gateway.range().first < range->first && range->last < gateway.range().last,
          "InvalidDHCPRange");
}

}  // namespace

void check_network(const Value& network, const std::vector<Value>& others) {
  check_fields(network);
  require(is_one_of(network["purpose"].text(), {"corporate", "guest", "vlan-only", "wan"}));
  if (network["purpose"].text() == "wan") return;
  if (network.contains("vlan") || network["vlan_enabled"].is_true()) {
    require(is_between(network["vlan"], 2, 4018));
  }
  for (const Value& other : others) {
    require(other["purpose"].text() == "wan" || vlan_of(other) != vlan_of(network), "VlanUsed");
  }
  if (network["purpose"].text() == "vlan-only") return;

  const auto gateway = Cidr::parse(network["ip_subnet"].text());
  require(gateway && gateway->prefix <= 30);
  require(gateway->range().first < gateway->address && gateway->address < gateway->range().last,
          "IncorrectIPSubnetSpec");
  for (const Value& other : others) {
    const auto subnet = Cidr::parse(other["ip_subnet"].text());
    require(!subnet || !subnet->range().overlaps(gateway->range()), "SubnetOverlapped");
  }
  check_dhcp(network, *gateway);
}

void check_route(const Value& route) {
  check_fields(route);
  const auto destination = Cidr::parse(route["static-route_network"].text());
  const std::string& kind = route["static-route_type"].text();
  require(route["type"].text() == "static-route");
  require(destination && destination->address == destination->range().first);
  require(is_one_of(kind, {"nexthop-route", "interface-route", "blackhole"}));
  require(kind != "nexthop-route" || is_address(route["static-route_nexthop"]));
  require(kind != "interface-route" || is_name(route["static-route_interface"]));
  require(!route.contains("static-route_distance") ||
          is_between(route["static-route_distance"], 1, 255));
}

void check_record(const Value& record, const std::vector<Value>& others) {
  const std::string invalid = "StaticDnsRecordInvalidParameters";
  const std::string& type = record["record_type"].text();
  const std::string key = to_lower(record["key"].text());
  require(is_one_of(type, {"A", "AAAA", "CNAME", "MX", "NS", "SRV", "TXT"}), invalid);
  require(is_domain(record["key"]) && !record["value"].text().empty(), invalid);
  require(!record.contains("ttl") || is_between(record["ttl"], 0, 604800), invalid);
  if (type == "A") require(is_address(record["value"]), invalid);
  if (type == "CNAME") require(is_domain(record["value"]) && !key.starts_with('*'), invalid);
  if (type == "SRV") {
    const std::vector<std::string> labels = split(key, '.');
    require(labels.size() > 2 && labels[0].starts_with('_') && labels[1].starts_with('_') &&
                is_domain(record["value"]) && record["ttl"].to_int().value_or(0) == 0 &&
                is_between(record["port"], 1, 65535) && is_between(record["priority"], 0, 65535) &&
                is_between(record["weight"], 0, 65535),
            invalid);
  }
  for (const Value& other : others) {
    if (to_lower(other["key"].text()) != key) continue;
    require(other["record_type"].text() != type || other["value"] != record["value"],
            "StaticDnsRecordAlreadyExists");
    require(type != "CNAME" && other["record_type"].text() != "CNAME",
            "StaticDnsCnameAliasOverlapsWithOtherRecords");
  }
}

}  // namespace slipway::lab::unifi
