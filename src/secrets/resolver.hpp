#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/http.hpp"
#include "base/process.hpp"
#include "base/secret.hpp"
#include "fleet/model.hpp"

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

 private:
  std::optional<Secret> read(const fleet::SecretRef& ref);

  const fleet::Fleet& fleet_;
  Environment environment_;
  HttpTransport& http_;
  Clock& clock_;
  /// Recursive, since a store's own token is a reference too.
  std::recursive_mutex mutex_;
  std::map<std::string, std::optional<Secret>> known_;
};

}  // namespace slipway::secrets
