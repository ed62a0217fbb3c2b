#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/change.hpp"
#include "engine/outcome.hpp"

namespace slipway::engine {

/// A resource with nothing to do and nothing to wait for gives no event.
struct Event {
  enum class Type { started, waiting, done, failed };

  Type type = Type::started;
  Time time;
  Address address;
  std::string detail;
  /// While waiting, the time spent on this wait; at the end, on the whole resource.
  Duration spent = {};
  Duration limit = no_deadline;
  std::optional<Transfer> transfer = {};
};

/// Called from one thread at a time.
using EventSink = std::function<void(const Event&)>;

}  // namespace slipway::engine
