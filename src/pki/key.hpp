#pragma once

// Private keys are PEM text. Whatever takes one reads PKCS#8, SEC1, PKCS#1 and Talos's
// `ED25519 PRIVATE KEY` label, and throws Error on anything else without quoting it.

#include <string>

#include "base/secret.hpp"

namespace slipway::pki {

enum class KeyType { ed25519, p256, rsa, other };

/// In PKCS#8. The size matters only for RSA.
Secret generate_key(KeyType type, int rsa_bits = 4096);
KeyType key_type(const Secret& key);

/// Labelled `PRIVATE KEY`, which OpenSSL, gRPC and curl read.
Secret to_pkcs8(const Secret& key);
/// Labelled by algorithm, as Talos writes keys: `ED25519 PRIVATE KEY` (PKCS#8 inside),
/// `EC PRIVATE KEY` (SEC1) or `RSA PRIVATE KEY` (PKCS#1).
Secret to_talos_pem(const Secret& key);
/// Labelled `PUBLIC KEY`.
std::string public_key(const Secret& key);

}  // namespace slipway::pki
