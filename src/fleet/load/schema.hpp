#pragma once

#include <vector>

#include "base/value.hpp"
#include "fleet/load/shape.hpp"
#include "fleet/model/reference_kind.hpp"

namespace slipway::fleet {

/// Every key of the fleet file, with its form, its default and what it means. Checking, merging,
/// reading and the JSON Schema all follow this one definition.
struct Schema {
  explicit Schema(std::vector<ReferenceKind> kinds);

  std::vector<ReferenceKind> reference_kinds;
  ShapePtr file;
};

/// What `defaults` and each cluster hold, down to references but not into them.
const Shape& cluster_shape();

/// JSON Schema (draft 7), for editors. It knows keys and types; loading checks far more.
Value json_schema(const Schema& schema);

}  // namespace slipway::fleet
