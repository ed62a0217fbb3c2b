#pragma once

#include <list>
#include <optional>

#include "lab/scenario/surroundings.hpp"
#include "lab/services/minio.hpp"
#include "lab/services/vault.hpp"

namespace slipway::lab {

/// The scenario's MinIO and Vault. They listen on loopback, and the lab answers for them at the
/// fleet's addresses as a reverse proxy does, so their requests are logged and can be broken too.
class RealServices {
 public:
  RealServices(const Scenario& scenario, Surroundings& surroundings);

  /// Throws Error (bad_input) if the lab has no Vault.
  void set_sealed(bool sealed);

 private:
  std::list<Minio> stores_;
  std::optional<Vault> vault_;
};

}  // namespace slipway::lab
