#pragma once

#include <string>

#include "fleet/model/fleet.hpp"

namespace slipway::fleet {

/// Fills in each network's default ranges, less whatever any cluster states, and reports
/// addresses that collide. Clusters that share a subnet share one address space, whatever their
/// VLANs, because the operator's machine must reach them all.
void plan_addresses(Fleet& fleet, Problems& problems);

/// Reports ranges that are too small, and pod, service and further NICs' subnets that collide.
void check_address_supply(const Fleet& fleet, Problems& problems);

/// Gives each `loadBalancer: auto` its locked address, else the highest free one.
void assign_load_balancers(Fleet& fleet, Problems& problems);

/// A load balancer's key in fleet.lock.
std::string load_balancer_key(const Component& component, const Expose& expose);

/// False while loading, when an earlier error left the subnet or a range unknown.
inline bool has_plan(const Network& network) { return network.subnet != Cidr(); }

/// The component that would give out the default load-balancer range, or null.
const Component* announcer_of_default_range(const Cluster& cluster);
/// Stated `nodes` mean a subnet that others use too, where the default range is not free. Throws
/// InputError for a cluster whose load balancer the lock does not know yet.
void refuse_new_default_ranges(const Fleet& fleet);
Diagnostic no_default_range(const Fleet& fleet, const Cluster& cluster);

}  // namespace slipway::fleet
