#pragma once

#include <memory>

#include "base/rpc.hpp"
#include "transport/reply_limits.hpp"

namespace slipway::transport {

/// gRPC over TLS, without generated stubs. It keeps the last few connections.
class GrpcTransport final : public RpcTransport {
 public:
  GrpcTransport() : GrpcTransport(ReplyLimits()) {}
  explicit GrpcTransport(ReplyLimits limits);
  ~GrpcTransport() override;
  RpcResponse call(const RpcRequest& request) override;

 private:
  class Channels;
  ReplyLimits limits_;
  std::unique_ptr<Channels> channels_;
};

}  // namespace slipway::transport
