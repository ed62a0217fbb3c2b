#pragma once

#include <map>
#include <string>

#include "base/value.hpp"
#include "lab/services/service.hpp"

namespace slipway::lab {

struct VaultOptions {
  ServiceOptions listen = {};
  /// Has the root policy. Vault refuses one with a dot.
  std::string token = "lab-vault-token";
  /// Each KV mount's version, 1 or 2.
  std::map<std::string, int> mounts = {{"secret", 2}};
};

/// A real Vault with its storage in memory, initialised and unsealed when constructed.
class Vault : public Service {
 public:
  explicit Vault(VaultOptions options = {});

  [[nodiscard]] const VaultOptions& options() const { return options_; }
  /// A call with the root token to a path under /v1/. Throws Error unless it succeeds.
  Value call(const std::string& method, const std::string& path, const Value& body = {});
  /// Writes a map as a secret in one of the options' mounts.
  void put(const std::string& mount, const std::string& path, const Value& data);
  void seal();
  void unseal();

 private:
  HttpResponse request(const std::string& method, const std::string& path, const Value& body);
  void mount(const std::string& name, int version);

  VaultOptions options_;
  std::string root_token_;
  std::string unseal_key_;
};

}  // namespace slipway::lab
