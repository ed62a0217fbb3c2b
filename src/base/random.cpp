#include "base/random.hpp"

#include <openssl/rand.h>

#include "base/encoding.hpp"
#include "base/error.hpp"

namespace slipway {

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(count)) != 1) {
    throw Error("the system's random generator failed");
  }
  return bytes;
}

std::string random_text(std::size_t length, std::string_view alphabet) {
  // Bytes past the last whole run of the alphabet would favour its first letters.
  const std::size_t fair_limit = 256 - 256 % alphabet.size();
  std::string text;
  while (text.size() < length) {
    for (const unsigned char byte : random_bytes(length - text.size())) {
      if (byte < fair_limit) text += alphabet[byte % alphabet.size()];
    }
  }
  return text;
}

std::string random_uuid() {
  std::string bytes = random_bytes(16);
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x40);
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);
  std::string text = hex_encode(bytes);
  for (const std::size_t position : {20, 16, 12, 8}) text.insert(position, "-");
  return text;
}

}  // namespace slipway
