#pragma once

#include <string>

#include "engine/resource.hpp"

namespace slipway::engine {

/// Does nothing, so that many steps can be ordered before many others through one.
class Milestone final : public Resource {
 public:
  Milestone(const std::string& cluster, const std::string& name)
      : Resource({cluster, "milestone", name}) {}

  Observation observe() override { return {}; }
  Observation survey() override { return {}; }
  [[nodiscard]] Diff diff() const override { return {}; }
  Outcome act(const ReportTransfer& /*report*/) override { return Done{}; }
};

}  // namespace slipway::engine
