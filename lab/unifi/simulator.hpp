#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/http.hpp"
#include "base/ipv4.hpp"
#include "base/value.hpp"

namespace slipway::lab::unifi {

/// What a network gives the machines on it.
struct Network {
  std::string name;
  /// 0 when untagged.
  int vlan = 0;
  /// The gateway's address, with the subnet's prefix.
  Cidr gateway;
  std::optional<IpRange> dhcp = {};

  bool operator==(const Network&) const = default;
};

struct Setup {
  std::string api_key = "lab-unifi-key";
  std::string site = "default";
  /// Made by the site's owner before any client comes.
  std::vector<Network> networks = {};
};

/// Edit them at any time.
struct Faults {
  /// How many of the next requests get `status`. A 429 says to retry after a second.
  int failures = 0;
  int status = 429;
  /// As some versions do, PUT of a DNS record gives 405.
  bool refuses_dns_updates = false;
};

/// UniFi Network 9 on a UniFi OS console, reached with an API key: networks, static routes and
/// static DNS. It starts with a few of each that belong to someone else. Not thread-safe.
class Simulator {
 public:
  explicit Simulator(Setup setup = {});

  /// Of the URL, only the path matters.
  HttpResponse handle(const HttpRequest& request);
  Faults& faults() { return faults_; }

  /// The enabled ones that have a gateway.
  [[nodiscard]] std::vector<Network> networks() const;
  /// The addresses of the name's enabled A records.
  [[nodiscard]] std::vector<Ipv4> resolve(const std::string& name) const;
  /// `networkconf`, `routing` and `static-dns`, each a list as the API gives it.
  [[nodiscard]] const Value& snapshot() const { return objects_; }
  /// What the site's owner does by hand. Returns the new `_id`; throws Error if it is refused.
  std::string add(const std::string& collection, const Value& object);

 private:
  HttpResponse serve(const HttpRequest& request, const std::string& collection,
                     const std::string& id);
  /// Creates the object, or replaces the one of that id.
  Value store(const std::string& collection, Value object, const std::string& id);

  Setup setup_;
  Faults faults_;
  Value objects_;
  unsigned next_id_ = 1;
};

}  // namespace slipway::lab::unifi
