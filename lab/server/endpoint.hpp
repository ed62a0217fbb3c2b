#pragma once

#include <string>

#include "base/secret.hpp"

namespace slipway::lab {

/// Where a server listens and who it is.
struct Endpoint {
  /// An IPv4 address, or the absolute path of a Unix socket.
  std::string address = "127.0.0.1";
  /// 0 takes a free port.
  int port = 0;
  /// PEM, the server's own first. Without one there is no TLS.
  std::string certificate = {};
  /// PEM, with a label that OpenSSL reads.
  Secret key = {};
  /// PEM. When set, a client must show a certificate that one of these signed, which the handler
  /// finds in the request's `tls.client_certificate`.
  std::string client_ca = {};
  /// Lets in a client that shows no certificate at all.
  bool client_certificate_is_optional = false;

  [[nodiscard]] std::string str() const { return address + ":" + std::to_string(port); }
  bool operator==(const Endpoint&) const = default;
};

}  // namespace slipway::lab
