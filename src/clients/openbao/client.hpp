#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "base/http.hpp"
#include "base/value.hpp"

namespace slipway::openbao {

struct Settings {
  /// No final slash.
  std::string address;
  Secret token;
  /// A KV engine of either version.
  std::string mount;
  std::string namespace_name = {};
  TlsSettings tls = {};
};

/// OpenBao or Vault. Paths are plain text, and are encoded here. Safe to use from any thread.
class Client {
 public:
  Client(Settings settings, HttpTransport& http, Clock& clock);

  [[nodiscard]] const Settings& settings() const { return settings_; }

  // The API itself, by paths under /v1/.
  /// The reply's `data`; nullopt only when the server says that nothing is there.
  std::optional<Value> get(const std::string& path);
  void put(const std::string& path, const Value& body);
  void remove(const std::string& path);
  /// What this token may do at the path: "read", "sudo", "root" and so on.
  std::vector<std::string> capabilities(const std::string& path);

  // Secrets, by paths under the mount.
  /// 1 or 2. Throws if the mount is not a KV engine that the token can use.
  int kv_version();
  /// Where the secret is read and written, as a policy names it.
  std::string data_path(const std::string& secret);
  /// Where it is listed and deleted. The same as data_path in version 1.
  std::string metadata_path(const std::string& secret);
  std::optional<Value> read_secret(const std::string& secret);
  void write_secret(const std::string& secret, const Value& data);

 private:
  HttpResponse send(const std::string& method, const std::string& path, const Value& body = {});
  [[noreturn]] void fail(const std::string& verb, const std::string& path,
                         const HttpResponse& response) const;

  Settings settings_;
  HttpTransport& http_;
  Clock& clock_;
  std::atomic<int> kv_version_ = 0;
};

}  // namespace slipway::openbao
