#pragma once

// Places in a Value, named by keys that are joined by points.

#include <string_view>

#include "base/value.hpp"

namespace slipway {

/// Null where it is missing.
const Value& value_at(const Value& document, std::string_view path);
/// Made as null where it is missing.
Value& place_at(Value& document, std::string_view path);
/// Takes it out, and with it each map that this leaves empty.
Value take_at(Value& document, std::string_view path);

}  // namespace slipway
