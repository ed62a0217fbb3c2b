#pragma once

#include "engine/change.hpp"
#include "resources/site/context.hpp"

namespace slipway::site {

/// Whether each system that the cluster's site resources use answers, and lets these credentials
/// do what they will need to. A refusal for each that does not. Changes nothing.
engine::Diff check_access(const Context& context, const fleet::Cluster& cluster);

}  // namespace slipway::site
