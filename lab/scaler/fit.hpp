#pragma once

#include <vector>

#include "base/value.hpp"

namespace slipway::lab::scaler {

/// Puts the pods, first come first served, on at most `most` empty nodes like this one, by node
/// selector, taints, CPU, memory and number. Removes from `pods` those that fit, and returns how
/// many nodes that took.
int pack(std::vector<const Value*>& pods, const Value& node, int most);

}  // namespace slipway::lab::scaler
