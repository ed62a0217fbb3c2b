#include "state/lease.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::state {

std::optional<Lease> Lease::from_value(const Value& value) {
  if (value.is_null()) return std::nullopt;
  return Lease{{value["who"].text(), value["operation"].text()},
               parse_time(value["since"].text()).value_or(Time()),
               parse_time(value["expires"].text()).value_or(Time())};
}

Value Lease::to_value() const {
  return Value::map({{"who", holder.who},
                     {"operation", holder.operation},
                     {"since", format_time(since)},
                     {"expires", format_time(expires)}});
}

std::string Lease::describe() const {
  return printable(
      fmt::format("{}, running {} since {}", holder.who, holder.operation, format_time(since)));
}

}  // namespace slipway::state
