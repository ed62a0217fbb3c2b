#pragma once

#include "lab/scaler/client.hpp"

namespace slipway::lab::scaler {

/// Calls over a real socket, with mutual TLS. The server's certificate must name `server_name`.
Client::Call dial(const std::string& address, const std::string& server_name,
                  const TlsSettings& tls);

}  // namespace slipway::lab::scaler
