#pragma once

#include <vector>

#include "gitops/unit.hpp"
#include "platform/resolve.hpp"

namespace slipway::gitops {

/// A unit of the component with nothing in it yet.
Unit blank_unit(const fleet::Cluster& cluster, const platform::ResolvedComponent& resolved,
                Part part);

/// The component's charts in order, or its manifests, or its git source; without dependencies.
std::vector<Unit> workload_units(const fleet::Fleet& fleet, const fleet::Cluster& cluster,
                                 const platform::ResolvedComponent& resolved);

/// From a `ready` list of the catalogue.
std::vector<Probe> probes_from(const Value& tests, const std::string& namespace_name);

}  // namespace slipway::gitops
