#include "pki/openssl.hpp"

#include <array>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::pki::openssl {
namespace {

Buffer buffer_of(std::string_view text) {
  Buffer buffer = new_buffer();
  BIO_write(buffer.get(), text.data(), static_cast<int>(text.size()));
  return buffer;
}

// Without this, OpenSSL would ask on the terminal for an encrypted key's passphrase.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

}  // namespace

void require(bool succeeded, std::string_view action) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  throw Error(fmt::format("cannot {}: {}", action, reason != nullptr ? reason : "OpenSSL refused"));
}

Buffer new_buffer() {
  Buffer buffer(BIO_new(BIO_s_mem()));
  require(buffer != nullptr, "allocate a buffer");
  BIO_set_mem_eof_return(buffer.get(), 0);
  return buffer;
}

std::string content(const Buffer& buffer) {
  char* data = nullptr;
  const auto size = BIO_get_mem_data(buffer.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

Key read_key(const Secret& pem) {
  const Buffer buffer = buffer_of(replace_all(pem.reveal(), "ED25519 PRIVATE KEY", "PRIVATE KEY"));
  Key key(PEM_read_bio_PrivateKey(buffer.get(), nullptr, no_passphrase, nullptr));
  ERR_clear_error();
  if (!key) throw Error("not an unencrypted private key in PEM form");
  return key;
}

KeyType type_of(const EVP_PKEY* key) {
  if (key == nullptr) return KeyType::other;
  if (EVP_PKEY_is_a(key, "ED25519") == 1) return KeyType::ed25519;
  if (EVP_PKEY_is_a(key, "RSA") == 1) return KeyType::rsa;
  std::array<char, 64> curve{};
  EVP_PKEY_get_group_name(key, curve.data(), curve.size(), nullptr);
  return std::string_view(curve.data()) == "prime256v1" ? KeyType::p256 : KeyType::other;
}

std::vector<Certificate> read_certificates(std::string_view pem) {
  const Buffer buffer = buffer_of(pem);
  std::vector<Certificate> certificates;
  while (X509* next = PEM_read_bio_X509(buffer.get(), nullptr, no_passphrase, nullptr)) {
    certificates.emplace_back(next);
  }
  ERR_clear_error();
  return certificates;
}

Certificate read_certificate(std::string_view pem) {
  auto certificates = read_certificates(pem);
  if (certificates.empty()) throw Error("not a certificate in PEM form");
  return std::move(certificates.front());
}

}  // namespace slipway::pki::openssl
