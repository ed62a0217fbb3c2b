#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/http.hpp"
#include "base/process.hpp"
#include "base/secret.hpp"
#include "clients/openbao/client.hpp"
#include "clients/s3/bucket.hpp"
#include "fleet/load/credentials.hpp"
#include "secrets/store.hpp"

namespace slipway::secrets {

/// Turns references into values. Nothing is read until it is asked for, and nothing twice. Safe
/// to call from any thread. The fleet, the transport and the clock must outlive it.
class Resolver {
 public:
  /// `environment` has .env merged in already.
  Resolver(const fleet::Fleet& fleet, Environment environment, HttpTransport& http, Clock& clock);

  /// An error names the place and the reference.
  Secret resolve(const fleet::SecretRef& ref);
  Secret resolve(const fleet::TextOrRef& text);
  /// nullopt only when the secret is not set (or empty); a store that cannot say throws.
  std::optional<Secret> find(const fleet::SecretRef& ref);

  /// The values that come along for whoever is given that secret, or leave to read it.
  std::vector<std::pair<fleet::Reach, Secret>> opened_by(const fleet::SecretRef& ref);

  /// The fleet's OpenBao with its token resolved. Throws if the fleet has none.
  openbao::Client& openbao();
  /// The location's bucket with its keys resolved.
  std::unique_ptr<s3::Bucket> bucket(const fleet::Location& location);

 private:
  SecretStore& open(const std::string& store);
  Secret store_token(const fleet::SecretRef& token);

  const fleet::Fleet& fleet_;
  Environment environment_;
  HttpTransport& http_;
  Clock& clock_;
  /// Recursive, since a store's own token is a reference too.
  std::recursive_mutex mutex_;
  std::map<std::string, Secret> known_;
  std::map<std::string, std::unique_ptr<SecretStore>> open_;
  /// The places of the store tokens being resolved, outermost first.
  std::vector<std::string> opening_;
};

}  // namespace slipway::secrets
