#pragma once

// What clusters show to the operator's network: load balancers, ingresses and public names.

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/http.hpp"
#include "base/ipv4.hpp"

namespace slipway::lab::inside {

/// An address and port that answer. Port 443 speaks TLS, and every other plain HTTP.
struct Door {
  Ipv4 address;
  int port = 0;
  /// The status that each Host gets; "" is for any other.
  std::map<std::string, int> statuses = {};
  /// The names that have a certificate from a public CA.
  std::set<std::string> certified = {};
  /// The htpasswd line of each Host that has basic authentication.
  std::map<std::string, std::string> logins = {};

  [[nodiscard]] bool has_tls() const { return port == 443; }
  [[nodiscard]] HttpResponse answer(const HttpRequest& request) const;
};

/// Safe from any thread. Each `source`, such as a cluster's name with a program's, replaces what it
/// gave before.
class Frontage {
 public:
  explicit Frontage(const Clock& clock) : clock_(clock) {}

  /// They close unless this is repeated within a minute, as when their cluster has gone.
  void open(const std::string& source, std::vector<Door> doors);
  void publish(const std::string& source, std::map<std::string, Ipv4> names);

  [[nodiscard]] std::vector<Door> doors() const;
  /// Throws TransportError if none is open there.
  [[nodiscard]] Door door_at(Ipv4 address, int port) const;
  [[nodiscard]] std::map<std::string, Ipv4> names() const;

 private:
  const Clock& clock_;
  mutable std::mutex mutex_;
  std::map<std::string, std::pair<Duration, std::vector<Door>>> doors_;
  std::map<std::string, std::map<std::string, Ipv4>> names_;
};

}  // namespace slipway::lab::inside
