#pragma once

#include <optional>
#include <string>

#include "base/clock.hpp"
#include "base/value.hpp"

namespace slipway::state {

inline constexpr Duration lease_duration = 45s;
inline constexpr Duration lease_renewal = 10s;

struct Holder {
  /// As in "ana@laptop (process 4211)".
  std::string who;
  /// As in "apply".
  std::string operation;
};

struct Lease {
  Holder holder;
  Time since;
  Time expires;

  static std::optional<Lease> from_value(const Value& value);
  [[nodiscard]] Value to_value() const;
  /// Who holds it, for what, and since when.
  [[nodiscard]] std::string describe() const;
};

}  // namespace slipway::state
