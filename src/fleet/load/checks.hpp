#pragma once

#include "fleet/load/field.hpp"
#include "fleet/model/fleet.hpp"

namespace slipway::fleet {

/// Whether the cluster's distribution, versions and way of scaling fit together.
void check_cluster(const Field& field, const Cluster& cluster, Problems& problems);

void check_k3s(const Field& field, const Version& kubernetes, Problems& problems);

/// Names, ids and references that reach across the fleet.
void check_fleet(const Fleet& fleet, Problems& problems);
/// Reports whatever Cluster API would otherwise drop or fail on later.
void check_cluster_api(const Fleet& fleet, Problems& problems);

}  // namespace slipway::fleet
