#pragma once

// Nobody is there to agree to a scale-down, so it takes no node that holds data.

#include <string>
#include <vector>

#include "autoscaler/provider_context.hpp"

namespace slipway::autoscaler {

/// Throws RpcRefusal if one of these nodes holds data, and Error if the cluster cannot say.
void require_no_data(ProviderContext& context, const std::vector<std::string>& nodes);

/// Tells cluster-autoscaler which nodes hold data, so that it neither drains nor asks for them, and
/// takes that back once they hold none. Throws Error.
void mark_nodes_with_data(ProviderContext& context, const Record& record);

}  // namespace slipway::autoscaler
