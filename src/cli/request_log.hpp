#pragma once

#include <mutex>

#include "cli/console.hpp"
#include "node/cluster/live_cluster.hpp"

namespace slipway::cli {

/// For -v: a line for each request, without its query, headers or body, which may hold secrets.
class RequestLog final : public HttpTransport, public RpcTransport {
 public:
  RequestLog(const node::Outside& outside, const Stream& stream)
      : outside_(outside), stream_(stream) {}

  HttpResponse send(const HttpRequest& request) override;
  RpcResponse call(const RpcRequest& request) override;

 private:
  void write(const std::string& request, const std::string& result, Duration started_at);

  node::Outside outside_;
  const Stream& stream_;
  std::mutex mutex_;
};

}  // namespace slipway::cli
