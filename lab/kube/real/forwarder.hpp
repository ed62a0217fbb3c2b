#pragma once

#include <compare>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "base/files.hpp"
#include "base/ipv4.hpp"

namespace slipway::lab::kube::real {

struct Endpoint {
  Ipv4 address;
  int port = 0;

  [[nodiscard]] std::string str() const;
  auto operator<=>(const Endpoint&) const = default;
};

/// A free port at a random loopback address, where no other lab will look for one.
Endpoint private_endpoint();

/// Passes TCP connections from a changing set of endpoints to one target, on its own thread.
class Forwarder {
 public:
  explicit Forwarder(Endpoint target);
  Forwarder(const Forwarder&) = delete;
  Forwarder& operator=(const Forwarder&) = delete;
  ~Forwarder();

  /// Returns at once. An endpoint that is left out is closed with its connections; one that is
  /// taken is tried again until it is free.
  void listen_at(std::set<Endpoint> endpoints);
  [[nodiscard]] bool is_listening_at(const Endpoint& endpoint) const;
  /// Why some endpoint is not open, or "".
  [[nodiscard]] std::string problem() const;

 private:
  struct Link;

  void run();
  bool update_listeners();
  void accept_from(const Endpoint& endpoint, const Descriptor& listener);

  Endpoint target_;
  Descriptor wakeup_;
  mutable std::mutex mutex_;
  std::set<Endpoint> wanted_;
  bool is_stopping_ = false;
  std::string problem_;
  /// Only the thread changes it, and under the mutex.
  std::map<Endpoint, Descriptor> listeners_;
  std::list<Link> links_;
  std::thread thread_;
};

}  // namespace slipway::lab::kube::real
