#pragma once

#include <optional>
#include <string>
#include <variant>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/size.hpp"

namespace slipway::engine {

struct Transfer {
  Bytes done = 0;
  /// 0 when unknown.
  Bytes total = 0;
};

/// The wanted state has been observed.
struct Done {
  std::string detail = {};
};

inline constexpr Duration no_deadline = Duration::max();

struct Waiting {
  /// Completes "waiting for ...". Each distinct text has a deadline of its own.
  std::string what;
  /// What was seen instead.
  std::string seen = {};
  Duration limit = 10min;
  /// The next step for the operator, should the limit pass.
  std::string hint = {};
  /// Polling starts fast and slows to this.
  Duration slowest_poll = 2s;
  std::optional<Transfer> transfer = {};
};

/// Retried with back-off if the error is transient.
struct Failed {
  Error error;
};

using Outcome = std::variant<Done, Waiting, Failed>;

}  // namespace slipway::engine
