#pragma once

#include <memory>

#include "base/http.hpp"
#include "transport/reply_limits.hpp"

namespace slipway::transport {

/// HTTP/1.1 through libcurl, with connections kept for a moment. Honours SSL_CERT_FILE and the
/// usual proxy variables.
class CurlTransport final : public HttpTransport {
 public:
  CurlTransport() : CurlTransport(ReplyLimits()) {}
  explicit CurlTransport(ReplyLimits limits);
  ~CurlTransport() override;
  HttpResponse send(const HttpRequest& request) override;

 private:
  class Sessions;
  ReplyLimits limits_;
  std::unique_ptr<Sessions> sessions_;
};

}  // namespace slipway::transport
