#pragma once

// An enum that Boost.Describe knows has a word for each value: its name in camel
// case. Files and stored records hold these words, so to rename a value is to change a format.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/enum.hpp>
#include <boost/describe/enum_to_string.hpp>

#include "base/text.hpp"

namespace slipway {

template <typename Enum>
concept WordEnum = boost::describe::has_describe_enumerators<Enum>::value;

/// An overload beside the enum gives it other words, here and below.
template <WordEnum Enum>
std::string to_string(Enum value) {
  return to_camel_case(boost::describe::enum_to_string(value, ""));
}

template <WordEnum Enum>
std::vector<std::string> words_of() {
  std::vector<std::string> words;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>(
      [&](auto each) { words.push_back(to_string(each.value)); });
  return words;
}

template <WordEnum Enum>
std::optional<Enum> from_word(std::string_view word) {
  std::optional<Enum> found;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>([&](auto each) {
    if (to_string(each.value) == word) found = each.value;
  });
  return found;
}

}  // namespace slipway
