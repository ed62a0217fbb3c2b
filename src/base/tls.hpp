#pragma once

#include <string>
#include <vector>

#include "base/secret.hpp"

namespace slipway {

/// Whom a client trusts and who it is. With nothing set it trusts the system's CAs.
struct TlsSettings {
  /// PEM. Trusted instead of the system's CAs.
  std::string ca = {};
  /// SHA-256 of the server's certificate as 64 lower-case hex digits; any one must match.
  std::vector<std::string> fingerprints = {};
  bool insecure = false;
  /// PEM, for mutual TLS.
  std::string client_certificate = {};
  Secret client_key = {};
  /// For gRPC with `insecure`: the server's must be one of these, if there are any. See
  /// pki::CertificateInfo.
  std::vector<std::string> key_fingerprints = {};
};

}  // namespace slipway
