#pragma once

// The writes that a slipway made to a site. Sent again, they give a new site the same VMs, nodes,
// objects and records, whatever fields its simulators have gained since.

#include <map>
#include <set>
#include <string>

#include "tests/harness/world.hpp"

namespace slipway::test {

/// Passes each request on to the site, and notes the writes that it accepts.
class Journal final : public HttpTransport, public RpcTransport {
 public:
  explicit Journal(World& world);

  HttpResponse send(const HttpRequest& request) override;
  RpcResponse call(const RpcRequest& request) override;
  [[nodiscard]] Value to_value() const;

 private:
  Value& add_step(const std::string& method);
  Value& add_request(const HttpRequest& request);
  std::size_t number_of(const TlsSettings& tls);

  World& world_;
  Value value_;
  /// The administrator's credentials, by the origin of a cluster's API.
  std::map<std::string, TlsSettings> administrators_;
  std::set<std::string> account_tokens_;
};

/// The world's clock must have started when the journal's did. Throws Error if a write is refused.
void replay(const Value& journal, World& world);

}  // namespace slipway::test
