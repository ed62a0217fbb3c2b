#pragma once

#include <string>

#include <curl/curl.h>

#include "base/http.hpp"

namespace slipway::transport {

/// Applies TlsSettings to one libcurl handle, which it must outlive. A pinned fingerprint is
/// checked during the handshake, so that no token is sent to a server that does not match.
class TlsCheck {
 public:
  explicit TlsCheck(TlsSettings settings) : settings_(std::move(settings)) {}

  void apply(CURL* handle);
  /// Explains a refused certificate, with its fingerprint.
  [[nodiscard]] TransportError refusal(const std::string& origin, const std::string& cause) const;

 private:
  struct Callbacks;

  TlsSettings settings_;
  std::string seen_fingerprint_;
};

}  // namespace slipway::transport
