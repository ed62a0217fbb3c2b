#pragma once

#include <memory>

#include "base/http.hpp"

namespace slipway::transport {

/// HTTP/1.1 through libcurl, with connections kept for a moment. Honours SSL_CERT_FILE and the
/// usual proxy variables.
class CurlTransport final : public HttpTransport {
 public:
  CurlTransport();
  ~CurlTransport() override;
  HttpResponse send(const HttpRequest& request) override;

 private:
  class Sessions;
  std::unique_ptr<Sessions> sessions_;
};

}  // namespace slipway::transport
