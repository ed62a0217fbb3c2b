#pragma once

#include <string>

#include "engine/resource.hpp"

namespace slipway::engine {

/// Does nothing, so that many steps can be ordered before many others through one.
class Milestone final : public Step {
 public:
  Milestone(const std::string& cluster, const std::string& name)
      : Step({cluster, "milestone", name}) {}

  [[nodiscard]] Diff diff() const override { return {}; }
  Outcome act(const ReportTransfer& /*report*/) override { return Done{}; }
};

}  // namespace slipway::engine
