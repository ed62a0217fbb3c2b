#pragma once

// A generation names the on-demand nodes that were made from the same inputs. `apply` replaces the
// nodes of any other, so a pool keeps its name until the fleet file changes an input.

#include <string>
#include <vector>

#include "autoscaler/settings.hpp"
#include "distro/pools/pool_system.hpp"
#include "node/cluster/live_cluster.hpp"

namespace slipway::autoscaler {

/// Notes the generation in the state. For a pool that has none there yet, it reads the settings
/// that the cluster holds, and throws if it cannot.
std::string generation_of(node::LiveCluster& cluster, const distro::WantedPool& wanted,
                          const Secret& config);

/// Those of a k3s node's first-boot `inputs` that the pool's latest generation has otherwise.
std::vector<std::string> changed_guest_inputs(const node::ClusterState& state,
                                              const std::string& pool, const Value& inputs);
/// Lets the latest generation stand also for what the file now says of those inputs.
void keep_generation(node::ClusterState& state, const std::string& pool,
                     const std::vector<std::string>& names);

/// A key for each setting of the network and the machine, from a makeup_value().
Value inputs_in(const Value& makeup);

/// `known` lists {name, inputs}, latest first. Gives the name of the first that no input sets
/// apart, or else `new_name`, and moves it to the front.
std::string choose_generation(Value& known, const Value& inputs, const std::string& new_name);

}  // namespace slipway::autoscaler
