#pragma once

#include <functional>
#include <memory>

#include "base/rpc.hpp"
#include "lab/server/endpoint.hpp"

namespace slipway::lab {

/// Runs on the call's own thread once the client has sent its last message, so one signature
/// serves unary calls and both streaming directions. The request's host and port are the server's.
using RpcHandler = std::function<RpcResponse(const RpcRequest&)>;

/// A gRPC server for any method, with messages as raw bytes, from construction to destruction.
class RpcServer {
 public:
  /// Throws if the address is taken.
  RpcServer(const Endpoint& endpoint, RpcHandler handler);
  /// Gives running calls a moment to answer, as the one that reboots a machine must.
  ~RpcServer();

  [[nodiscard]] int port() const;
  /// Shows the endpoint's certificate from the next handshake on, and drops no connection.
  void renew(const Endpoint& endpoint);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace slipway::lab
