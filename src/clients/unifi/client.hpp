#pragma once

#include <string>
#include <vector>

#include "base/http.hpp"
#include "base/value.hpp"

namespace slipway::unifi {

struct Settings {
  /// The console's own address, without a final slash.
  std::string endpoint;
  Secret api_key;
  std::string site = "default";
  TlsSettings tls = {};
};

enum class Collection { networks, routes, dns_records };

/// UniFi answered and said no, so nothing was changed.
class Refused : public Error {
 public:
  using Error::Error;
};

/// UniFi Network 9 or later on a UniFi OS console. Objects are as the API has them, each with its
/// `_id`; a number in one may be text. Safe to use from any thread.
class Client {
 public:
  Client(Settings settings, HttpTransport& http, Clock& clock);

  std::vector<Value> list(Collection collection);
  /// Returns the new `_id`. After a transient error the object may exist.
  std::string create(Collection collection, const Value& object);
  /// Takes the whole object. Not for DNS records, which some versions cannot update.
  void update(Collection collection, const Value& object);
  /// One that is already gone is fine.
  void remove(Collection collection, const Value& object);

 private:
  HttpResponse send(const std::string& method, Collection collection, const std::string& id,
                    const Value& body);
  [[noreturn]] void fail(const std::string& verb, Collection collection,
                         const HttpResponse& response) const;

  Settings settings_;
  HttpTransport& http_;
  Clock& clock_;
};

}  // namespace slipway::unifi
