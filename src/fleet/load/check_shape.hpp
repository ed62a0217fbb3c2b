#pragma once

#include "fleet/load/context.hpp"
#include "fleet/load/field.hpp"

namespace slipway::fleet {

/// Reports each part of the file that does not fit the schema, and leaves a rejected_value there.
/// It also makes the tree regular: `x-` keys and keys with no value go, a lone item becomes a list,
/// quoted numbers and booleans become real ones, and a document's path becomes its content.
void check_shape(Value& file, const Loading& context);

/// Reports each required key that is missing at or under the field. Layers must be merged first.
void check_required(const Field& field, Problems& problems);

/// Whether a line that was never checked may be shown: it has keys, and none can hold a secret.
bool has_only_plain_keys(const Schema& schema, std::string_view line);

}  // namespace slipway::fleet
