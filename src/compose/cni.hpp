#pragma once

// A cluster never gets a second CNI.

#include <optional>
#include <string>

#include "compose/roster.hpp"

namespace slipway::compose {

engine::Diff check_cni(const Roster& roster);
/// In the draft, for runs that find the cluster's API down.
void record_cni(const Roster& roster);
/// For `status`. Throws if the cluster does not answer.
std::optional<std::string> cni_problem(node::Cluster& cluster);

}  // namespace slipway::compose
