#pragma once

#include "base/value.hpp"

namespace slipway::fleet {

/// One cluster's settings: the shared settings of its components, then `defaults`, then its own.
/// Maps merge; lists and references replace. A null stays in the result, where it means "removed"
/// or, among Helm values, is passed on. Both arguments have been through check_shape.
Value merge_layers(const Value& file, const Value& cluster);

/// The map without its nulls, at any depth outside lists.
Value without_nulls(const Value& map);

bool has_autoscaled_pool(const Value& cluster);

/// One cluster's entry in the file, with the components that Cluster API needs there turned on.
Value with_cluster_api_components(const Value& file, const std::string& cluster);

}  // namespace slipway::fleet
