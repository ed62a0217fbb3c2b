#pragma once

// Takes out of a reply what is secret, or belongs to one site or one run.

#include <map>
#include <string>

#include "base/value.hpp"

namespace slipway::recorder {

/// Replaces each key that stands as a whole word by its value, in one pass.
std::string rename(const std::string& text, const std::map<std::string, std::string>& names);

/// Ids, digests, times and secrets become placeholders, and keys and rows are sorted.
Value scrub(const Value& value);

/// Each scalar becomes "<text>", "<number>" or "<boolean>", and rows that are then equal become
/// one.
Value shape_of(const Value& value);

}  // namespace slipway::recorder
