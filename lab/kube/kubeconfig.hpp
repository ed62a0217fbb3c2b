#pragma once

#include <string>

#include "base/tls.hpp"
#include "base/value.hpp"

namespace slipway::lab::kube {

/// With one context, which is named after the user.
Value kubeconfig(const std::string& cluster, const std::string& user, const std::string& server,
                 const TlsSettings& tls);

}  // namespace slipway::lab::kube
