#include "base/version.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <tuple>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway {

std::optional<Version> Version::parse(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  const std::size_t suffix_at = std::min(text.find_first_of("-+"), text.size());
  const std::string_view suffix = text.substr(suffix_at);
  const auto fits_suffix = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '+';
  };
  if (suffix.size() == 1 || !std::ranges::all_of(suffix, fits_suffix)) return std::nullopt;
  std::vector<int> numbers;
  for (const std::string& part : split(text.substr(0, suffix_at), '.')) {
    const auto number = parse_int(part);
    if (!number || *number > 1'000'000'000) return std::nullopt;
    numbers.push_back(static_cast<int>(*number));
  }
  if (numbers.size() != 3) return std::nullopt;
  return Version{numbers[0], numbers[1], numbers[2], std::string(suffix)};
}

std::string Version::str() const { return fmt::format("v{}.{}.{}{}", major, minor, patch, suffix); }

std::strong_ordering Version::operator<=>(const Version& other) const {
  const auto rank = [](const Version& v) {
    return std::tuple(v.major, v.minor, v.patch, !v.suffix.starts_with('-'));
  };
  if (rank(*this) != rank(other)) return rank(*this) <=> rank(other);
  return strverscmp(suffix.c_str(), other.suffix.c_str()) <=> 0;
}

}  // namespace slipway
