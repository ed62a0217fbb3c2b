#pragma once

#include <memory>
#include <string>

#include "state/document.hpp"

namespace slipway::state {

inline const Holder ana = {"ana@laptop", "apply"};
inline const Holder bo = {"bo@ci", "destroy"};

/// Shaped like a generated key, which needs no slow derivation.
inline Secret key_of(char digit) { return Secret("slipway-key-" + std::string(64, digit)); }

inline Repository::KeySource keyed(char digit = '1') {
  return [digit](bool /*is_first_write*/) {
    return std::make_unique<Cipher>(key_of(digit), "the test");
  };
}

inline void store_value(Document& document, const Value& value) {
  document.commit([&](Value& data) { data = value; });
}

}  // namespace slipway::state
