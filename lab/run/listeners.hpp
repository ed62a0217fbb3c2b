#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lab/server/http_server.hpp"
#include "lab/server/rpc_server.hpp"
#include "lab/server/workers.hpp"

namespace slipway::lab {

struct WantedListener {
  Endpoint endpoint;
  /// One of the two.
  HttpHandler http = {};
  RpcHandler rpc = {};
  HttpHabits habits = {};
};

/// The sockets that are open, kept in step with the ones that should be. Not thread-safe.
class Listeners {
 public:
  /// Closes what is no longer wanted or is wanted otherwise, and opens what is missing; of two for
  /// one socket the first counts. A gRPC server takes a new certificate as it runs. Returns why any
  /// could not open, which the next call tries again.
  std::vector<std::string> update(const std::vector<WantedListener>& wanted);

 private:
  struct Open {
    Endpoint endpoint;
    std::unique_ptr<HttpServer> http;
    std::shared_ptr<RpcServer> rpc;
  };

  std::map<std::string, Open> open_;
  Workers closing_;
};

}  // namespace slipway::lab
