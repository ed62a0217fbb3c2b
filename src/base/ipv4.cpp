#include "base/ipv4.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway {

std::optional<Ipv4> Ipv4::parse(std::string_view text) {
  in_addr address{};
  if (text.find('\0') != std::string_view::npos ||
      inet_pton(AF_INET, std::string(text).c_str(), &address) != 1) {
    return std::nullopt;
  }
  return Ipv4{ntohl(address.s_addr)};
}

std::string Ipv4::str() const {
  return fmt::format("{}.{}.{}.{}", bits >> 24, (bits >> 16) & 255, (bits >> 8) & 255, bits & 255);
}

std::optional<IpRange> IpRange::parse(std::string_view text) {
  if (const auto cidr = Cidr::parse(text)) return cidr->range();
  const std::size_t dash = text.find('-');
  const auto first = Ipv4::parse(trim(text.substr(0, dash)));
  const auto last =
      dash == std::string_view::npos ? first : Ipv4::parse(trim(text.substr(dash + 1)));
  if (!first || !last || *last < *first) return std::nullopt;
  return IpRange{*first, *last};
}

std::string IpRange::str() const { return first.str() + "-" + last.str(); }

std::optional<Cidr> Cidr::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const auto address = Ipv4::parse(text.substr(0, slash));
  const auto prefix = parse_int(text.substr(slash + 1));
  if (!address || !prefix || *prefix < 0 || *prefix > 32) return std::nullopt;
  return Cidr{*address, static_cast<int>(*prefix)};
}

std::string Cidr::str() const { return fmt::format("{}/{}", address.str(), prefix); }

Ipv4 Cidr::netmask() const { return {prefix == 0 ? 0 : ~std::uint32_t{0} << (32 - prefix)}; }

IpRange Cidr::range() const {
  const std::uint32_t mask = netmask().bits;
  return {{address.bits & mask}, {address.bits | ~mask}};
}

}  // namespace slipway
