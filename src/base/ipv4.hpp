#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace slipway {

struct Ipv4 {
  std::uint32_t bits = 0;

  static std::optional<Ipv4> parse(std::string_view text);
  [[nodiscard]] std::string str() const;
  [[nodiscard]] Ipv4 plus(std::int64_t offset) const {
    return {static_cast<std::uint32_t>(bits + offset)};
  }
  [[nodiscard]] bool is_loopback() const { return bits >> 24 == 127; }
  auto operator<=>(const Ipv4&) const = default;
};

/// Both ends are included.
struct IpRange {
  Ipv4 first;
  Ipv4 last;

  /// `first-last`, a CIDR (all of its addresses) or one address.
  static std::optional<IpRange> parse(std::string_view text);
  [[nodiscard]] std::string str() const;
  [[nodiscard]] std::uint64_t size() const { return std::uint64_t{last.bits} - first.bits + 1; }
  [[nodiscard]] bool contains(Ipv4 address) const { return first <= address && address <= last; }
  [[nodiscard]] bool overlaps(const IpRange& other) const {
    return first <= other.last && other.first <= last;
  }
  auto operator<=>(const IpRange&) const = default;
};

/// An address with a prefix length; the address need not be the network's own.
struct Cidr {
  Ipv4 address;
  int prefix = 32;

  static std::optional<Cidr> parse(std::string_view text);
  [[nodiscard]] std::string str() const;
  [[nodiscard]] Ipv4 netmask() const;
  /// From the network address to the broadcast address.
  [[nodiscard]] IpRange range() const;
  [[nodiscard]] bool contains(Ipv4 other) const { return range().contains(other); }
  auto operator<=>(const Cidr&) const = default;
};

}  // namespace slipway
