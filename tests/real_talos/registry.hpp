#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/value.hpp"
#include "lab/server/http_server.hpp"

namespace slipway::test {

/// An image registry on loopback. `<folder>/NAME.tar` is the one layer of each image whose name
/// ends in NAME, at any tag, and starts at /entrypoint.
class Registry {
 public:
  explicit Registry(std::string folder);
  [[nodiscard]] int port() const { return server_.port(); }

 private:
  HttpResponse answer(const HttpRequest& request);
  Value keep(const std::string& type, std::string bytes);

  std::string folder_;
  std::mutex mutex_;
  /// By digest, and a manifest also by its image's name.
  std::map<std::string, std::string> blobs_;
  lab::HttpServer server_;
};

}  // namespace slipway::test
