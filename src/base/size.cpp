#include "base/size.hpp"

#include <cmath>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway {
namespace {

constexpr std::string_view prefixes = "KMGTP";

Bytes unit_of(std::size_t prefix_index) { return Bytes{1} << (10 * (prefix_index + 1)); }

std::optional<Bytes> parse_unit(const std::string& unit) {
  if (unit == "B") return 1;
  const std::size_t index = unit.empty() ? std::string_view::npos : prefixes.find(unit.front());
  if (index == std::string_view::npos || !is_one_of(unit.substr(1), {"", "B", "I", "IB"})) {
    return std::nullopt;
  }
  return unit_of(index);
}

}  // namespace

std::optional<Bytes> parse_size(std::string_view text) {
  text = trim(text);
  const std::size_t unit_at = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = parse_real(text.substr(0, unit_at));
  const auto unit = parse_unit(to_upper(trim(text.substr(unit_at))));
  if (!number || !unit) return std::nullopt;
  const double bytes = std::ceil(*number * static_cast<double>(*unit));
  if (bytes > 0x1p53) return std::nullopt;
  return static_cast<Bytes>(bytes);
}

std::string format_size(Bytes size) {
  for (std::size_t i = prefixes.size(); size != 0 && i-- > 0;) {
    if (size % unit_of(i) == 0) return fmt::format("{}{}i", size / unit_of(i), prefixes[i]);
  }
  return fmt::format("{}B", size);
}

std::string describe_size(Bytes size) {
  for (std::size_t i = prefixes.size(); i-- > 0;) {
    if (size < unit_of(i)) continue;
    const double units = static_cast<double>(size) / static_cast<double>(unit_of(i));
    return fmt::format("{} {}iB", std::round(units * 10) / 10, prefixes[i]);
  }
  return fmt::format("{} B", size);
}

}  // namespace slipway
