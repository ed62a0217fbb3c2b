#pragma once

#include "lab/programs/all.hpp"

namespace slipway::lab::programs {

inline constexpr const char* gateway_version = "gateway.networking.k8s.io/v1";

/// The one that its first parent names, or null.
const Value& gateway_of(const Pass& pass, const Value& route);
/// Gives the door the hosts of the routes that reach its port through that Service.
void route_through_gateways(const Pass& pass, const Value& service, inside::Door& door);

}  // namespace slipway::lab::programs
