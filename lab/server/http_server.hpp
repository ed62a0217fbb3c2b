#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/http.hpp"
#include "lab/server/endpoint.hpp"

namespace slipway::lab {

/// Runs on the connection's own thread, so it may block. The URL's host is the Host header's.
/// Throwing TransportError drops the connection without an answer; any other exception is a 500.
/// A Content-Length among the response's headers is sent as it is, so a reply can be cut short.
using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;

/// How a server treats its connections. The defaults are those of an ordinary web server.
struct HttpHabits {
  bool accepts_chunked_bodies = true;
  bool answers_expect = true;
  /// After a status of 400 or more, and after a multipart upload.
  bool closes_after_errors_and_uploads = false;
  /// A 401's end is marked only by the connection closing.
  bool omits_length_of_401 = false;
  /// Plain HTTP on a TLS port gets a redirect instead of a failed handshake.
  bool redirects_plain_http = false;
  Duration idle_timeout = 60s;
  int requests_per_connection = 1000;
  Bytes header_limit = 64 * kib;

  static HttpHabits pveproxy();
  bool operator==(const HttpHabits&) const = default;
};

/// An HTTP/1.1 server that listens from construction to destruction.
class HttpServer {
 public:
  /// Throws if the address is taken.
  HttpServer(const Endpoint& endpoint, HttpHandler handler, const HttpHabits& habits = {});
  /// Cuts every connection, and waits for the handlers that are running.
  ~HttpServer();

  [[nodiscard]] int port() const;
  /// As in "https://127.0.0.1:8006".
  [[nodiscard]] std::string origin() const;
  /// How many connections it has accepted so far.
  [[nodiscard]] int connections() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace slipway::lab
