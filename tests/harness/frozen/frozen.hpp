#pragma once

// A fleet as an earlier slipway left it: see tests/day_two/format-1/README.md.

#include <functional>
#include <string>

#include "tests/harness/frozen/journal.hpp"
#include "tests/harness/platform/platform.hpp"

namespace slipway::lab {
class RealServices;
}

namespace slipway::test {

class Frozen {
 public:
  /// As in "format-1/k3s".
  explicit Frozen(const std::string& name);
  ~Frozen();

  /// To make the world with.
  [[nodiscard]] std::string fleet() const;
  [[nodiscard]] WorldOptions options() const;

  /// Gives a new world what the folder holds. In a folder that has only its fleet file, it runs
  /// `make` instead, stores what that left, and throws.
  void thaw(World& world, Platform& platform, const std::function<void(Journal&)>& make);

 private:
  void freeze(World& world, const std::function<void(Journal&)>& make) const;

  std::string folder_;
  Value journal_;
  std::unique_ptr<lab::RealServices> stores_;
};

/// The plan restarts or replaces just these nodes. So does `apply`, after which the plan is empty.
testing::AssertionResult disturbs_only(World& world, const Words& nodes, const Words& flags = {});

}  // namespace slipway::test
