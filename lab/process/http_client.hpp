#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/http.hpp"

namespace slipway::lab {

/// The lab's own HTTP client. It keeps its connections, sends one request at a time and never uses
/// a proxy. Bodies are in memory, and trust is by CA or not at all.
class HttpClient final : public HttpTransport {
 public:
  /// Given each piece of the body, and nothing about once a second. Returning false hangs up.
  using Receiver = std::function<bool(std::string_view piece)>;

  /// With the path of a Unix socket, every request goes there, whatever its URL.
  explicit HttpClient(std::string socket = {});
  HttpResponse send(const HttpRequest& request) override;
  /// For a body that may never end; the response holds none of it.
  HttpResponse stream(const HttpRequest& request, const Receiver& receiver);

 private:
  std::string socket_;
  std::mutex mutex_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace slipway::lab
