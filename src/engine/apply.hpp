#pragma once

#include <vector>

#include "engine/event.hpp"
#include "engine/plan.hpp"

namespace slipway::engine {

struct Failure {
  Address address;
  Error error;
};

struct Report {
  std::vector<Failure> failures;
  /// Planned changes that were not reached, because of a failure or an interruption.
  std::vector<Address> not_done;
  bool interrupted = false;

  [[nodiscard]] bool succeeded() const { return failures.empty() && !interrupted; }
};

/// Steps every resource until it is done. Each is observed again before each step, and fails
/// rather than do something more disruptive than the plan showed for it.
Report apply(const Graph& graph, const Plan& approved, const Execution& execution,
             const EventSink& sink);

}  // namespace slipway::engine
