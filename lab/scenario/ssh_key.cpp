#include "lab/scenario/ssh_key.hpp"

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "pki/key.hpp"

namespace slipway::lab {
namespace {

constexpr std::size_t key_size = 32;
constexpr std::size_t line_length = 70;

/// Both halves of an Ed25519 key are the last bytes of their DER form.
std::string raw_key(const std::string& pem) {
  std::vector<std::string> lines = split(trim(pem), '\n');
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("-----"); });
  const std::string der = base64_decode(join(lines, "")).value();
  return der.substr(der.size() - key_size);
}

std::string number(std::size_t value) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>((value >> shift) & 0xFF);
  return bytes;
}

std::string field(const std::string& bytes) { return number(bytes.size()) + bytes; }

}  // namespace

SshKey SshKey::generate() {
  const Secret key = pki::generate_key(pki::KeyType::ed25519);
  const std::string public_half = raw_key(pki::public_key(key));
  const std::string blob = field("ssh-ed25519") + field(public_half);

  // A check word twice, the key, a comment, and padding that counts up to a multiple of eight.
  const std::string check = random_bytes(4);
  std::string secret =
      check + check + blob + field(raw_key(key.reveal()) + public_half) + field("lab");
  for (char padding = 1; secret.size() % 8 != 0; ++padding) secret += padding;
  // No cipher, no key derivation, and one key.
  const std::string body =
      base64_encode(std::string("openssh-key-v1") + '\0' + field("none") + field("none") +
                    field("") + number(1) + field(blob) + field(secret));

  const std::string label = "OPENSSH PRIVATE KEY-----\n";
  std::string pem = "-----BEGIN " + label;
  for (std::size_t at = 0; at < body.size(); at += line_length) {
    pem += body.substr(at, line_length) + "\n";
  }
  return {"ssh-ed25519 " + base64_encode(blob), pem + "-----END " + label};
}

}  // namespace slipway::lab
