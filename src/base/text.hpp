#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slipway {

/// Keeps empty parts, but gives no part at all for empty text.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
/// "controlPlane" for "control_plane".
std::string to_camel_case(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
bool contains(std::string_view text, std::string_view part);
bool is_one_of(std::string_view text, const std::vector<std::string>& choices);

/// What the function, or the member, gives for each item.
template <typename Range, typename Get>
auto mapped(Range&& items, const Get& get) {
  std::vector<std::decay_t<std::invoke_result_t<Get, decltype(*std::begin(items))>>> results;
  results.reserve(std::size(items));
  for (auto& item : items) results.push_back(std::invoke(get, item));
  return results;
}

/// Decimal digits with an optional minus, and nothing else.
std::optional<std::int64_t> parse_int(std::string_view text);
std::optional<double> parse_real(std::string_view text);

/// "1 node", "3 nodes".
std::string counted(std::size_t count, std::string_view noun);
/// Text from outside, made safe for one line of a terminal: no control characters, bounded length.
std::string printable(std::string_view text, std::size_t limit = 500);
/// The choice that the word is most likely a misspelling of.
std::optional<std::string> closest_match(std::string_view word,
                                         const std::vector<std::string>& choices);

}  // namespace slipway
