#pragma once

// cluster-autoscaler's calls. Each answers from the record, with at most one write to it.

#include <string>

#include "autoscaler/provider_context.hpp"
#include "base/rpc.hpp"

namespace slipway::autoscaler {

/// The name of the method at that path, or "unknown".
std::string method_name(const std::string& path);
RpcResponse answer_call(ProviderContext& context, const std::string& method,
                        const std::string& request);

}  // namespace slipway::autoscaler
