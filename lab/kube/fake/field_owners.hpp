#pragma once

// Who set which field, kept in metadata.managedFields as the real server keeps it. Maps are owned
// key by key, the well-known lists of named items item by item, and other lists whole.

#include <string>

#include "base/value.hpp"

namespace slipway::lab::kube::fake {

/// Server-side apply of `applied` to `live`, which may be null. Unless forced, throws Refusal where
/// it would change another manager's field.
Value apply_fields(const Value& live, const Value& applied, const std::string& manager, bool force);

/// For any other write: the manager takes over each field that differs from `before`.
void record_update(const Value& before, Value& after, const std::string& manager);

}  // namespace slipway::lab::kube::fake
