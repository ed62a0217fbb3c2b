#pragma once

// A sealed document is three lines of text:
//
//   slipway-state <format>
//   {"name", "derivation", "keyCheck", "headerCheck"}
//   base64 of a nonce and the XChaCha20-Poly1305 ciphertext
//
// The first two lines are the associated data, so neither they nor the name can be swapped.

#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "base/secret.hpp"
#include "base/value.hpp"

namespace slipway::state {

/// Covers the envelope and everything inside it. A newer one is refused.
inline constexpr int format_version = 1;

/// 256 random bits as text. Unlike a passphrase it needs no slow key derivation.
Secret generate_key();

/// Safe to use from any thread.
class Cipher {
 public:
  /// `origin` says where the key came from, for messages.
  Cipher(Secret key, std::string origin);

  std::string seal(const std::string& name, std::string_view plaintext);
  /// Tells a wrong key, damage and a newer format apart. `location` is for those messages.
  std::string open(const std::string& name, std::string_view sealed, const std::string& location);

 private:
  Secret derive(const Value& derivation);

  Secret key_;
  std::string origin_;
  std::mutex mutex_;
  /// Taken from the first document opened, so that a fleet's documents share one derivation.
  Value derivation_;
  std::map<std::string, Secret> derived_;
};

}  // namespace slipway::state
