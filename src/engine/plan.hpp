#pragma once

#include <map>

#include "engine/executor.hpp"
#include "engine/graph.hpp"

namespace slipway::engine {

struct Plan {
  std::map<StepAddress, Diff> diffs;
  /// All of them together in the graph's order, and the graph's faults.
  Diff total;

  /// Empty for a step that was not planned, which therefore may disrupt nothing.
  [[nodiscard]] const Diff& of(const StepAddress& address) const;
};

/// Observes every resource and says what would change. One that cannot be seen gives a warning
/// and no change. Writes nothing, and never waits for health.
Plan make_plan(const Graph& graph, const Execution& execution);

}  // namespace slipway::engine
