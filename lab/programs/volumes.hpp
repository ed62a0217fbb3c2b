#pragma once

// What all provisioners have in common. provisioners.cpp defines it.

#include <string>

#include "lab/programs/all.hpp"

namespace slipway::lab::programs {

/// The claim's class, or null if it has none or has a volume already.
const Value* class_to_provision(const Pass& pass, const Value& claim);
/// All of its volume but where that is.
Value volume_for(const Value& claim, const Value& kind);
const std::string& provisioner_of(const Value& volume);
/// Its claim has gone, and it is to follow.
bool is_to_reclaim(const Value& volume);

}  // namespace slipway::lab::programs
