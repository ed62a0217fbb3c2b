#pragma once

// A secret store is one file of this folder, which defines a StoreKind, and one line in stores.cpp.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/http.hpp"
#include "base/process.hpp"
#include "base/secret.hpp"
#include "fleet/model/reference_kind.hpp"

namespace slipway::secrets {

/// Opened when it is first needed. One thread calls it at a time.
class SecretStore {
 public:
  virtual ~SecretStore() = default;

  /// Empty when the secret is not set. A store that cannot say throws.
  virtual Secret read(const fleet::SecretRef& ref) = 0;
  /// With `keys_come_together`: the value of each key of that secret.
  virtual std::vector<Secret> read_all_keys(const fleet::SecretRef& /*ref*/) { return {}; }
  /// With `token_may_be_handed`: every value that the token opens.
  virtual std::vector<Secret> read_everything() { return {}; }
};

/// What a store is opened with. All that it refers to outlives the store.
struct StoreAccess {
  const Environment& environment;
  HttpTransport& http;
  Clock& clock;
  /// Its section of `secrets`, and the token that this names. Empty where it has none.
  fleet::StoreSettings settings;
  Secret token;
};

struct StoreKind {
  fleet::ReferenceKind reference;
  /// What to do about a secret that is not there.
  std::string (*hint)(const fleet::SecretRef& ref);
  std::unique_ptr<SecretStore> (*open)(const StoreAccess& access);
};

/// For StoreKind::open.
template <typename Store>
std::unique_ptr<SecretStore> open_as(const StoreAccess& access) {
  return std::make_unique<Store>(access);
}

}  // namespace slipway::secrets
