#include "lab/server/http_server.hpp"

#include <atomic>
#include <csignal>
#include <thread>

#include <fmt/core.h>

#include "base/text.hpp"
#include "lab/server/connection.hpp"
#include "lab/server/request_parser.hpp"
#include "lab/server/workers.hpp"

namespace slipway::lab {
namespace {

using Progress = RequestParser::Progress;

/// Bodies are held in memory.
constexpr Bytes largest_body = 2 * gib;
constexpr Duration stall_timeout = 60s;

std::string first_line(const std::string& text) {
  return text.substr(0, text.find_first_of("\r\n"));
}

/// The requests and replies on one connection.
class Conversation {
 public:
  Conversation(Connection& connection, const HttpHandler& handler, const HttpHabits& habits,
               const Endpoint& endpoint)
      : connection_(connection), handler_(handler), habits_(habits), endpoint_(endpoint) {}

  void run(ssl_ctx_st* tls) {
    connection_.set_timeout(habits_.idle_timeout);
    if (tls != nullptr) {
      scheme_ = "https";
      must_redirect_ = habits_.redirects_plain_http && !connection_.starts_with_tls_record();
      if (!must_redirect_ && !connection_.start_tls(*tls)) return;
    }
    try {
      for (int served = 1; serve_one(served < habits_.requests_per_connection); ++served) {
      }
      connection_.finish();
    } catch (const TransportError&) {
      // The handler wants the client to see a broken connection.
    }
  }

 private:
  /// Returns whether the connection stays open.
  bool serve_one(bool may_stay_open) {
    RequestParser parser(habits_.header_limit, largest_body);
    connection_.set_timeout(habits_.idle_timeout);
    if (!read_until(Progress::has_header, parser)) return false;
    connection_.set_timeout(stall_timeout);

    HttpRequest request = parser.header();
    const std::string host = find_header(request.headers, "Host");
    request.url = scheme_ + "://" + (host.empty() ? endpoint_.str() : host) + request.url;
    if (must_redirect_) {
      return refuse({request.method == "GET" ? 301 : 308, "", {{"Location", request.url}}});
    }
    if (parser.is_chunked() && !habits_.accepts_chunked_bodies) {
      return refuse({501, "chunked transfer encoding not supported"});
    }
    if (habits_.answers_expect &&
        to_lower(find_header(request.headers, "Expect")) == "100-continue") {
      connection_.write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    if (!read_until(Progress::complete, parser)) return false;
    request.body = parser.take_body();
    request.tls.client_certificate = connection_.client_certificate();

    const HttpResponse response = answer(request);
    const bool is_upload = find_header(request.headers, "Content-Type").starts_with("multipart/");
    const bool closes_by_habit =
        habits_.closes_after_errors_and_uploads && (response.status >= 400 || is_upload);
    return send(response, request.method == "HEAD",
                may_stay_open && parser.wants_keep_alive() && !closes_by_habit);
  }

  bool read_until(Progress wanted, RequestParser& parser) {
    Progress progress = parser.feed(buffer_);
    while (progress == Progress::needs_more) {
      if (!connection_.read(buffer_)) return false;
      progress = parser.feed(buffer_);
    }
    return progress == wanted || refuse({progress == Progress::too_large ? 413 : 400});
  }

  HttpResponse answer(const HttpRequest& request) const {
    try {
      return handler_(request);
    } catch (const TransportError&) {
      throw;
    } catch (const std::exception& error) {
      return {500, error.what(), {{"Content-Type", "text/plain"}}, error.what()};
    }
  }

  bool refuse(const HttpResponse& response) { return send(response, false, false); }

  bool send(const HttpResponse& response, bool is_head, bool stays_open) {
    std::string header = fmt::format(
        "HTTP/1.1 {} {}\r\n", response.status,
        response.reason.empty() ? standard_reason(response.status) : first_line(response.reason));
    for (const auto& [name, value] : response.headers) {
      header += name + ": " + first_line(value) + "\r\n";
    }
    const bool is_bodiless = response.status == 204 || response.status == 304;
    const std::string length = std::to_string(response.body.size());
    const std::string stated = find_header(response.headers, "Content-Length");
    if (habits_.omits_length_of_401 && response.status == 401) {
      stays_open = false;
    } else if (!stated.empty()) {
      stays_open = stays_open && (is_head || stated == length);
    } else if (!is_bodiless) {
      header += "Content-Length: " + length + "\r\n";
    }
    header += stays_open ? "Connection: Keep-Alive\r\n\r\n" : "Connection: close\r\n\r\n";
    return connection_.write(header) &&
           (is_head || is_bodiless || connection_.write(response.body)) && stays_open;
  }

  Connection& connection_;
  const HttpHandler& handler_;
  const HttpHabits& habits_;
  const Endpoint& endpoint_;
  std::string scheme_ = "http";
  bool must_redirect_ = false;
  std::string buffer_;
};

/// OpenSSL writes with plain write(), so a client that hangs up would raise SIGPIPE; and a signal
/// for the process would break off a read that has a timeout. Threads inherit the mask.
void block_signals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

}  // namespace

HttpHabits HttpHabits::pveproxy() {
  return {.accepts_chunked_bodies = false,
          .answers_expect = false,
          .closes_after_errors_and_uploads = true,
          .omits_length_of_401 = true,
          .redirects_plain_http = true,
          .idle_timeout = 5s,
          .requests_per_connection = 100,
          .header_limit = 8 * kib};
}

class HttpServer::Implementation {
 public:
  Implementation(const Endpoint& endpoint, HttpHandler handler, const HttpHabits& habits)
      : endpoint_(endpoint), handler_(std::move(handler)), habits_(habits), socket_(endpoint) {
    endpoint_.port = socket_.port();
    acceptor_ = std::thread([this] { accept_until_stopped(); });
  }

  ~Implementation() {
    socket_.stop();
    acceptor_.join();
  }

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }
  [[nodiscard]] int connections() const { return accepted_; }

 private:
  void accept_until_stopped() {
    block_signals();
    Workers workers;
    std::list<std::weak_ptr<Connection>> open;
    while (std::shared_ptr<Connection> connection = socket_.accept()) {
      ++accepted_;
      open.remove_if([](const std::weak_ptr<Connection>& other) { return other.expired(); });
      open.push_back(connection);
      workers.start([this, held = std::move(connection)]() mutable {
        // A finished job is kept for a while, and must not keep the socket open.
        const std::shared_ptr<Connection> own = std::move(held);
        Conversation(*own, handler_, habits_, endpoint_).run(socket_.tls());
      });
    }
    for (const std::weak_ptr<Connection>& other : open) {
      if (const auto connection = other.lock()) connection->cut();
    }
  }

  Endpoint endpoint_;
  HttpHandler handler_;
  HttpHabits habits_;
  ListeningSocket socket_;
  std::atomic<int> accepted_ = 0;
  std::thread acceptor_;
};

HttpServer::HttpServer(const Endpoint& endpoint, HttpHandler handler, const HttpHabits& habits)
    : implementation_(std::make_unique<Implementation>(endpoint, std::move(handler), habits)) {}

HttpServer::~HttpServer() = default;

int HttpServer::port() const { return implementation_->endpoint().port; }

std::string HttpServer::origin() const {
  const Endpoint& endpoint = implementation_->endpoint();
  return (endpoint.certificate.empty() ? "http://" : "https://") + endpoint.str();
}

int HttpServer::connections() const { return implementation_->connections(); }

}  // namespace slipway::lab
