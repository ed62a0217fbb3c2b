#pragma once

// For changing one part of a document at a time.

#include <vector>

#include "base/json.hpp"

namespace slipway::fuzz {

/// The tree itself and all that is in it, parents first.
inline std::vector<Value*> parts_of(Value& tree) {
  std::vector<Value*> parts = {&tree};
  for (std::size_t next = 0; next < parts.size(); ++next) {
    Value& part = *parts[next];
    if (part.is_list()) {
      for (Value& item : part.edit_items()) parts.push_back(&item);
    } else if (part.is_map()) {
      for (Value::Entry& entry : part.edit_entries()) parts.push_back(&entry.value);
    }
  }
  return parts;
}

/// A list of values that a reader is least likely to expect.
inline const Value& odd_values() {
  static const Value values = parse_json(R"([null, [], {}, [[null]], {"a": {}}, "a", true, 0, -1,
      1e300, 9223372036854775807, -9223372036854775808, 4294967396, "", "..",
      "\u001b[2J\n\u0000{}"])");
  return values;
}

}  // namespace slipway::fuzz
