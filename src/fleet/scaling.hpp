#pragma once

// What follows from a pool's `autoscale`.

#include <string>
#include <string_view>
#include <vector>

#include "fleet/model.hpp"

namespace slipway::fleet {

inline constexpr const char* autoscaler_component = "cluster-autoscaler";
/// Pools whose nodes have the same cores and memory share its value, and so grow evenly.
inline constexpr const char* size_label = "slipway.dev/size";

/// The autoscaled pools, if slipway's own provider makes their nodes.
std::vector<const Pool*> natively_scaled_pools(const Cluster& cluster);
/// `host:port`, as cluster-autoscaler dials the native provider.
std::string provider_address(const Autoscaler& autoscaler);
/// The file that holds that address. cluster-autoscaler reads it once, so its name changes with it.
std::string provider_client_file(const Autoscaler& autoscaler);

/// Turns the component on, labels the pools, and reports what the provider cannot do.
void resolve_scaling(Cluster& cluster, Problems& problems);
/// The catalogue's `autoscaler` facts; null without an autoscaled pool.
Value scaling_facts(const Cluster& cluster, const Component& component);

}  // namespace slipway::fleet
