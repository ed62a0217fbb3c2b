#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/http.hpp"

namespace slipway::transport {

/// Serves plain text over plain HTTP, from construction to destruction: for probes and metrics.
class PageListener {
 public:
  /// Gets the path of each GET, and must not block. Only the reply's status and body are used.
  using Handler = std::function<HttpResponse(const std::string& path)>;

  /// `address` is an IP address, a colon and a port. Throws if it cannot listen there.
  PageListener(const std::string& address, Handler handler);
  ~PageListener();

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace slipway::transport
