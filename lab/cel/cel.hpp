#pragma once

#include <string>
#include <string_view>

#include "base/value.hpp"

namespace slipway::lab {

/// Evaluates a disk or link selector, in the part of CEL that selectors use. `variables` is a map
/// in which a real number stands for CEL's `uint`, which does not mix with `int`. Both sides of
/// `&&` and `||` always run, so one call also checks the whole expression. Throws Error.
bool evaluate_selector(std::string_view expression, const Value& variables);
/// The same for an admission policy, whose objects have no fixed fields: the right side of `&&` or
/// `||` counts only if the left has not decided.
bool evaluate_policy(std::string_view expression, const Value& variables);

/// Whether text fits a shell pattern.
bool matches_glob(const std::string& pattern, const std::string& text);

}  // namespace slipway::lab
