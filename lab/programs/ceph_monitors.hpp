#pragma once

#include <cstddef>

#include "lab/programs/all.hpp"

namespace slipway::lab::programs {

struct Monitors {
  std::size_t placed = 0;
  /// Those whose node is Ready and has their store.
  std::size_t up = 0;

  [[nodiscard]] bool has_quorum() const { return 2 * up > placed; }
};

Monitors count_monitors(const Pass& pass, const Value& ceph);

}  // namespace slipway::lab::programs
