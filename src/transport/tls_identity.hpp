#pragma once

#include <string>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "base/tls.hpp"

namespace slipway::transport {

/// Equal only for settings that may share a connection.
inline std::string tls_identity(const TlsSettings& tls) {
  return sha256(join({tls.ca, join(tls.fingerprints, ","), tls.insecure ? "insecure" : "verified",
                      tls.client_certificate, join(tls.key_fingerprints, ",")},
                     "|"));
}

}  // namespace slipway::transport
