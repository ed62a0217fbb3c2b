#pragma once

// The autoscaler's provider has no fleet file. It gets one cloud-config for each pool, which is
// k3s_user_data() of an agent with neither host nor address, and fills in what differs.

#include <string>

#include "base/secret.hpp"
#include "base/value.hpp"
#include "nodeconfig/seed/node_facts.hpp"

namespace slipway::nodeconfig {

Secret k3s_on_demand_user_data(const Secret& pool_user_data, const std::string& name,
                               const NodeFacts& facts, const std::string& provider_id);
/// k3s's config file in a cloud-config.
Value k3s_config_in(const Secret& user_data);

}  // namespace slipway::nodeconfig
