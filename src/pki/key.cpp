#include "pki/key.hpp"

#include <openssl/pem.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "pki/openssl.hpp"

namespace slipway::pki {
namespace {

EVP_PKEY* generate(KeyType type, int rsa_bits) {
  switch (type) {
    case KeyType::ed25519:
      return EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519");
    case KeyType::p256:
      return EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256");
    case KeyType::rsa:
      return EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", static_cast<std::size_t>(rsa_bits));
    case KeyType::other:
      break;
  }
  throw Error("only Ed25519, P-256 and RSA keys can be generated");
}

std::string write(const openssl::Key& key, decltype(&PEM_write_bio_PrivateKey) writer) {
  const auto buffer = openssl::new_buffer();
  openssl::require(writer(buffer.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1,
                   "write a private key");
  return openssl::content(buffer);
}

}  // namespace

Secret generate_key(KeyType type, int rsa_bits) {
  const openssl::Key key(generate(type, rsa_bits));
  openssl::require(key != nullptr, "generate a key");
  return Secret(write(key, PEM_write_bio_PrivateKey));
}

KeyType key_type(const Secret& key) { return openssl::type_of(openssl::read_key(key).get()); }

Secret to_pkcs8(const Secret& key) {
  return Secret(write(openssl::read_key(key), PEM_write_bio_PrivateKey));
}

Secret to_talos_pem(const Secret& key) {
  const auto parsed = openssl::read_key(key);
  if (openssl::type_of(parsed.get()) != KeyType::ed25519) {
    return Secret(write(parsed, PEM_write_bio_PrivateKey_traditional));
  }
  return Secret(
      replace_all(write(parsed, PEM_write_bio_PrivateKey), "PRIVATE KEY", "ED25519 PRIVATE KEY"));
}

std::string public_key(const Secret& key) {
  const auto buffer = openssl::new_buffer();
  openssl::require(PEM_write_bio_PUBKEY(buffer.get(), openssl::read_key(key).get()) == 1,
                   "write a public key");
  return openssl::content(buffer);
}

}  // namespace slipway::pki
