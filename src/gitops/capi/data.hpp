#pragma once

// The files in data/, which the build embeds.

#include <string>
#include <string_view>

#include "base/value.hpp"

namespace slipway::capi {

std::string data_file(const std::string& name);
/// One top-level key of data/<file>.yaml, expanded as the catalogue's patterns are.
Value from_pattern(const std::string& file, std::string_view key, const Value& facts);

}  // namespace slipway::capi
