#pragma once

#include "engine/apply.hpp"
#include "workspace/workspace.hpp"

namespace slipway::commands {

/// What a command would change, which is carried out once approved.
class Operation {
 public:
  explicit Operation(Workspace& workspace) : workspace_(workspace) {}
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() = default;

  /// Looks at the site, and fills the summary.
  virtual void plan() = 0;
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

}  // namespace slipway::commands
