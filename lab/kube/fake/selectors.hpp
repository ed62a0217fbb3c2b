#pragma once

#include <string_view>

#include "lab/kube/fake/kinds.hpp"

namespace slipway::lab::kube::fake {

// Both parsers give a LabelSelector object, and throw Refusal.
Value parse_label_selector(std::string_view text);
Value parse_field_selector(const Kind& kind, std::string_view text);

/// A null selector matches nothing, and an empty one everything.
bool matches_labels(const Value& selector, const Value& object);
bool matches_fields(const Value& selector, const Value& object);

}  // namespace slipway::lab::kube::fake
