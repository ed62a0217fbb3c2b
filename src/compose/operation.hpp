#pragma once

#include "compose/workspace.hpp"
#include "engine/apply.hpp"

namespace slipway::compose {

/// A graph that is planned when made, and carried out once approved.
class Operation {
 public:
  explicit Operation(Workspace& workspace) : workspace_(workspace) {}
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() = default;

  /// Every change, warning and refusal.
  [[nodiscard]] const engine::Diff& summary() const { return summary_; }
  /// Only if the summary has no refusal.
  virtual engine::Report carry_out(const engine::EventSink& sink) = 0;

 protected:
  Workspace& workspace_;
  engine::Graph graph_;
  engine::Plan plan_;
  engine::Diff summary_;
};

}  // namespace slipway::compose
