#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/rpc.hpp"

namespace slipway::transport {

/// All PEM.
struct MutualTls {
  std::string certificate;
  Secret key;
  std::string client_ca;
};

/// Serves unary gRPC calls of any method, from construction to destruction, to clients with a
/// certificate from that CA and to no one else.
class GrpcListener {
 public:
  /// Gets the method, one message and the client's certificate, on one of a few threads.
  using Handler = std::function<RpcResponse(const RpcRequest&)>;

  /// `address` is `host:port`. Throws if it cannot listen there.
  GrpcListener(const std::string& address, const MutualTls& tls, Handler handler);
  ~GrpcListener();

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace slipway::transport
