#pragma once

// What a node was made from, where a change means another node. Only recorded keys are compared,
// so a slipway that watches more replaces nothing.

#include <string>
#include <vector>

#include "base/value.hpp"

namespace slipway::nodeconfig {

/// The same map with a short digest for each value, as those may be long or secret. State holds
/// these, so the form of a key's value must never change.
Value digests_of(Value inputs);
/// The keys that both have, with different values.
std::vector<std::string> changed_inputs(const Value& recorded, const Value& present);

}  // namespace slipway::nodeconfig
