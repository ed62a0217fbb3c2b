#include "state/cipher.hpp"

#include <fmt/core.h>
#include <sodium.h>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/random.hpp"
#include "base/size.hpp"
#include "base/text.hpp"

namespace slipway::state {
namespace {

constexpr std::string_view magic = "slipway-state ";
constexpr std::string_view key_prefix = "slipway-key-";
constexpr std::size_t key_bytes = crypto_aead_xchacha20poly1305_ietf_KEYBYTES;
constexpr std::size_t nonce_bytes = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr std::size_t tag_bytes = crypto_aead_xchacha20poly1305_ietf_ABYTES;

const unsigned char* in(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

unsigned char* out(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

Value new_derivation(const Secret& key) {
  Value derivation = Value::map({{"salt", base64_encode(random_bytes(crypto_pwhash_SALTBYTES))}});
  if (key.reveal().starts_with(key_prefix) &&
      key.reveal().size() == key_prefix.size() + 2 * key_bytes) {
    return derivation.set("kdf", "hmac-sha256");
  }
  return derivation.set("kdf", "argon2id").set("passes", 4).set("memory", 32 * mib);
}

/// Bounded, since the header is read before it can be authenticated.
bool is_usable(const Value& derivation) {
  if (base64_decode(derivation["salt"].text()).value_or("").size() != crypto_pwhash_SALTBYTES) {
    return false;
  }
  const std::int64_t passes = derivation["passes"].to_int().value_or(0);
  const Bytes memory = derivation["memory"].to_int().value_or(0);
  return derivation["kdf"].text() == "hmac-sha256" ||
         (derivation["kdf"].text() == "argon2id" && passes >= 1 && passes <= 16 && memory >= mib &&
          memory <= gib);
}

std::string key_check(const Secret& derived) {
  return hex_encode(hmac_sha256(derived.reveal(), "key check")).substr(0, 16);
}

/// Tells a damaged header from a wrong key, which would otherwise look alike.
std::string header_check(const Value& header) {
  return sha256_hex(to_json(header["derivation"]) + header["keyCheck"].text()).substr(0, 16);
}

[[noreturn]] void throw_damaged(const std::string& location, std::string_view how) {
  throw Error(fmt::format("{} is damaged: {}", location, how),
              "put back an intact copy; slipway will not overwrite it or take it for empty");
}

}  // namespace

Secret generate_key() {
  return Secret(std::string(key_prefix) + hex_encode(random_bytes(key_bytes)));
}

Cipher::Cipher(Secret key, std::string origin) : key_(std::move(key)), origin_(std::move(origin)) {
  if (sodium_init() < 0) throw Error("cannot initialise libsodium");
  if (key_.empty()) throw Error(fmt::format("the state key from {} is empty", origin_));
}

std::string Cipher::seal(const std::string& name, std::string_view plaintext) {
  std::unique_lock lock(mutex_);
  if (derivation_.is_null()) derivation_ = new_derivation(key_);
  const Secret derived = derive(derivation_);
  Value header =
      Value::map({{"name", name}, {"derivation", derivation_}, {"keyCheck", key_check(derived)}});
  lock.unlock();
  header.set("headerCheck", header_check(header));

  const std::string head = fmt::format("{}{}\n{}\n", magic, format_version, to_json(header));
  const std::string nonce = random_bytes(nonce_bytes);
  std::string ciphertext(plaintext.size() + tag_bytes, '\0');
  crypto_aead_xchacha20poly1305_ietf_encrypt(out(ciphertext), nullptr, in(plaintext),
                                             plaintext.size(), in(head), head.size(), nullptr,
                                             in(nonce), in(derived.reveal()));
  return head + base64_encode(nonce + ciphertext) + "\n";
}

std::string Cipher::open(const std::string& name, std::string_view sealed,
                         const std::string& location) {
  const std::vector<std::string> lines = split(sealed, '\n');
  if (!sealed.starts_with(magic))
    throw_damaged(location, "it does not start as slipway's files do");
  const auto format = parse_int(trim(lines[0].substr(magic.size())));
  if (format > format_version) {
    throw Error(fmt::format("{} has format {}, and this slipway reads up to {}", location, *format,
                            format_version),
                "use the newer slipway that wrote it");
  }
  if (format != format_version || lines.size() < 3) throw_damaged(location, "it is cut short");
  const Value header = try_parse_json(lines[1]);
  if (header["headerCheck"].text() != header_check(header) || !is_usable(header["derivation"])) {
    throw_damaged(location, "its header was altered");
  }

  std::unique_lock lock(mutex_);
  const Secret derived = derive(header["derivation"]);
  if (key_check(derived) != header["keyCheck"].text()) {
    throw Error(fmt::format("the key from {} does not open {}", origin_, location),
                "use the key that it was written with; if `slipway state rekey` was cut short, "
                "run it again");
  }
  const std::string body = base64_decode(lines[2]).value_or("");
  if (body.size() < nonce_bytes + tag_bytes) throw_damaged(location, "it is cut short");
  const std::string head = fmt::format("{}\n{}\n", trim(lines[0]), trim(lines[1]));
  std::string plaintext(body.size() - nonce_bytes - tag_bytes, '\0');
  if (crypto_aead_xchacha20poly1305_ietf_decrypt(
          out(plaintext), nullptr, nullptr, in(body) + nonce_bytes, body.size() - nonce_bytes,
          in(head), head.size(), in(body), in(derived.reveal())) != 0) {
    throw_damaged(location, "it was cut short or altered");
  }
  if (header["name"].text() != name) {
    throw Error(fmt::format("{} holds \"{}\", not \"{}\"", location,
                            printable(header["name"].text()), name),
                "put the file back under its own name");
  }
  if (derivation_.is_null()) derivation_ = header["derivation"];
  return plaintext;
}

Secret Cipher::derive(const Value& derivation) {
  const std::string identity = to_json(derivation);
  if (const auto known = derived_.find(identity); known != derived_.end()) return known->second;
  const std::string salt = base64_decode(derivation["salt"].text()).value();
  const std::string& key = key_.reveal();
  std::string derived(key_bytes, '\0');
  if (derivation["kdf"].text() == "hmac-sha256") {
    derived = hmac_sha256(salt, key);
  } else if (crypto_pwhash(out(derived), key_bytes, key.data(), key.size(), in(salt),
                           static_cast<unsigned>(derivation["passes"].as_int()),
                           static_cast<std::size_t>(derivation["memory"].as_int()),
                           crypto_pwhash_ALG_ARGON2ID13) != 0) {
    throw Error("not enough memory to derive the state key");
  }
  return derived_[identity] = Secret(derived);
}

}  // namespace slipway::state
