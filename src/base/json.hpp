#pragma once

#include <string>
#include <string_view>

#include "base/value.hpp"

namespace slipway {

/// Throws Error, whose message never quotes the text, since that may hold secrets.
Value parse_json(std::string_view text);
/// Null when the text is not JSON.
Value try_parse_json(std::string_view text);

/// Bytes that are not UTF-8 become U+FFFD, so encode binary data first.
std::string to_json(const Value& value);
/// Indented, with a final newline.
std::string to_pretty_json(const Value& value);

}  // namespace slipway
