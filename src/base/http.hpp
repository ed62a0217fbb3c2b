#pragma once

// The HTTP seam. src/transport implements it with sockets, and the simulators without.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/size.hpp"
#include "base/tls.hpp"

namespace slipway {

using Headers = std::vector<std::pair<std::string, std::string>>;

/// The first header of that name, in any case, or "".
std::string find_header(const Headers& headers, std::string_view name);

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  Headers headers = {};
  /// What is sent is `body`, then the content of the file `body_file`, then `body_tail`.
  std::string body = {};
  std::string body_file = {};
  std::string body_tail = {};
  /// When set, redirects are followed and a 200's body goes to this file instead of memory.
  std::string download_to = {};
  TlsSettings tls = {};
  /// For the whole exchange. With a file in either direction, for each stall instead.
  Duration timeout = 40s;
  /// Told the bytes moved and the total (0 if unknown). Returning false abandons the request.
  std::function<bool(Bytes done, Bytes total)> on_progress = {};
};

struct HttpResponse {
  int status = 200;
  /// The status line's text, where older Proxmox puts its only error message.
  std::string reason = {};
  Headers headers = {};
  std::string body = {};

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
};

/// No response came.
class TransportError : public Error {
 public:
  enum class Cause {
    unreachable,  ///< Nothing was sent, so it is safe to send again, here or elsewhere.
    untrusted,    ///< The server's certificate was refused; nothing was sent.
    interrupted,  ///< The request may have run.
  };

  TransportError(Cause cause, const std::string& message, std::string hint = {})
      : Error(cause == Cause::untrusted ? ErrorKind::failed : ErrorKind::transient, message,
              std::move(hint)),
        cause_(cause) {}
  /// Unreachable, but only because nothing listens on the port: some device has the address.
  static TransportError closed_port(const std::string& message) {
    TransportError error(Cause::unreachable, message);
    error.is_closed_port_ = true;
    return error;
  }

  [[nodiscard]] Cause cause() const { return cause_; }
  [[nodiscard]] bool is_closed_port() const { return is_closed_port_; }

 private:
  Cause cause_;
  bool is_closed_port_ = false;
};

class HttpTransport {
 public:
  virtual ~HttpTransport() = default;
  /// Returns any status; throws TransportError when there is none. Safe to call from any thread.
  virtual HttpResponse send(const HttpRequest& request) = 0;
};

}  // namespace slipway
