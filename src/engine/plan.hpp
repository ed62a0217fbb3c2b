#pragma once

#include <vector>

#include "engine/executor.hpp"
#include "engine/graph.hpp"

namespace slipway::engine {

struct Plan {
  /// In the graph's order.
  std::vector<Diff> diffs;
  /// All of them together.
  Diff total;
};

/// Observes every resource and says what would change. One that cannot be seen gives a warning
/// and no change. Writes nothing, and never waits for health.
Plan make_plan(const Graph& graph, const Execution& execution);

}  // namespace slipway::engine
