#pragma once

#include <memory>

#include "base/rpc.hpp"

namespace slipway::transport {

/// gRPC over TLS, without generated stubs. It keeps the last few connections.
class GrpcTransport final : public RpcTransport {
 public:
  GrpcTransport();
  ~GrpcTransport() override;
  RpcResponse call(const RpcRequest& request) override;

 private:
  class Channels;
  std::unique_ptr<Channels> channels_;
};

}  // namespace slipway::transport
