#pragma once

#include "base/value.hpp"
#include "fleet/shape.hpp"

namespace slipway::fleet {

/// Every key of the fleet file, with its form, its default and what it means. Checking, merging,
/// reading and the JSON Schema all follow this one definition.
const Shape& fleet_shape();

/// JSON Schema (draft 7), for editors. It knows keys and types; loading checks far more.
Value json_schema();

}  // namespace slipway::fleet
