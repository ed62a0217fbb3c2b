#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "base/http.hpp"
#include "base/url.hpp"
#include "base/value.hpp"
#include "clients/proxmox/api_error.hpp"

namespace slipway::proxmox {

struct Connection {
  /// Origins, in failover order.
  std::vector<std::string> endpoints;
  TlsSettings tls;
  /// `user@realm!name=secret`.
  Secret token;
};

struct Upload {
  /// "iso" or "import".
  std::string content;
  std::string name;
  /// The file's bytes, or else a path to read them from.
  Secret bytes = {};
  std::string path = {};
  std::function<bool(Bytes done, Bytes total)> on_progress = {};
};

/// Requests to the REST API. Paths start after /api2/json, with their parts percent-encoded; each
/// call returns the reply's `data`. A write is sent at most once. Safe to use from any thread.
class Api {
 public:
  /// Throws if the token has the wrong form.
  Api(HttpTransport& transport, Connection connection);

  Value get(const std::string& path, const Parameters& parameters = {});
  Value post(const std::string& path, const Parameters& parameters = {});
  Value put(const std::string& path, const Parameters& parameters = {});
  Value remove(const std::string& path, const Parameters& parameters = {});
  Value upload(const std::string& path, const Upload& file);

  /// `user@realm!name`, without the secret.
  [[nodiscard]] const std::string& token_id() const { return token_id_; }

 private:
  Value call(const std::string& method, const std::string& path, const Parameters& parameters);
  Value send(HttpRequest request, const std::string& path, const std::string& query);
  [[nodiscard]] Value read_reply(const HttpResponse& response, const std::string& context) const;

  HttpTransport& transport_;
  Connection connection_;
  std::string token_id_;
  std::atomic<std::size_t> preferred_ = 0;
};

}  // namespace slipway::proxmox
