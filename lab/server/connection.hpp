#pragma once

// Blocking sockets, with or without TLS.

#include <memory>
#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "lab/server/endpoint.hpp"

struct ssl_st;
struct ssl_ctx_st;

namespace slipway::lab {

class Connection {
 public:
  explicit Connection(Descriptor socket);

  /// How long each later read or write may stall.
  void set_timeout(Duration timeout);
  /// Waits for the first byte, and leaves it unread.
  [[nodiscard]] bool starts_with_tls_record() const;
  [[nodiscard]] bool start_tls(ssl_ctx_st& context);
  /// PEM, or "".
  [[nodiscard]] std::string client_certificate() const;

  /// Appends what has come. False once the peer has closed or stalled.
  [[nodiscard]] bool read(std::string& buffer);
  bool write(std::string_view bytes);
  /// Ends the stream so that the peer still gets all that was written.
  void finish();
  /// Ends it at once. Safe to call from any thread.
  void cut() const;

 private:
  Descriptor socket_;
  std::shared_ptr<ssl_st> tls_;
};

class ListeningSocket {
 public:
  explicit ListeningSocket(const Endpoint& endpoint);

  [[nodiscard]] int port() const { return port_; }
  /// Null without TLS.
  [[nodiscard]] ssl_ctx_st* tls() const { return tls_.get(); }
  /// Null once stopped.
  [[nodiscard]] std::shared_ptr<Connection> accept() const;
  /// Safe to call from any thread.
  void stop() const;

 private:
  std::shared_ptr<ssl_ctx_st> tls_;
  Descriptor socket_;
  int port_ = 0;
};

/// A port that nothing listens on just now, for a program that cannot choose its own.
int free_port(const std::string& address = "127.0.0.1");

}  // namespace slipway::lab
