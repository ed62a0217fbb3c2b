#include "base/encoding.hpp"

#include <cctype>
#include <charconv>

#include <fmt/core.h>
#include <openssl/evp.h>

#include "base/text.hpp"

namespace slipway {
namespace {

/// Of three bytes, or four digits. OpenSSL counts in an int, which a large backup would overflow.
constexpr std::size_t groups_at_once = 1 << 16;

}  // namespace

std::string base64_encode(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  for (std::size_t group = 0; 3 * group < bytes.size(); group += groups_at_once) {
    const std::string_view part = bytes.substr(3 * group, 3 * groups_at_once);
    EVP_EncodeBlock(reinterpret_cast<unsigned char*>(&text[4 * group]),
                    reinterpret_cast<const unsigned char*>(part.data()),
                    static_cast<int>(part.size()));
  }
  return text;
}

std::optional<std::string> base64_decode(std::string_view text) {
  std::string digits;
  for (const char c : text) {
    if (c == '-' || c == '_') {
      digits += c == '-' ? '+' : '/';
    } else if (std::isspace(static_cast<unsigned char>(c)) == 0) {
      digits += c;
    }
  }
  digits.erase(digits.find_last_not_of('=') + 1);
  if (digits.size() % 4 == 1 || contains(digits, "=")) return std::nullopt;
  const std::size_t size = digits.size() * 3 / 4;
  digits.append((4 - digits.size() % 4) % 4, '=');
  std::string bytes(digits.size() / 4 * 3, '\0');
  for (std::size_t group = 0; 4 * group < digits.size(); group += groups_at_once) {
    const auto part = std::string_view(digits).substr(4 * group, 4 * groups_at_once);
    if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(&bytes[3 * group]),
                        reinterpret_cast<const unsigned char*>(part.data()),
                        static_cast<int>(part.size())) < 0) {
      return std::nullopt;
    }
  }
  bytes.resize(size);
  return bytes;
}

std::string hex_encode(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) text += fmt::format("{:02x}", byte);
  return text;
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const unsigned char c : text) {
    if (std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_' || c == '~') {
      encoded += static_cast<char>(c);
    } else {
      encoded += fmt::format("%{:02X}", c);
    }
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    if (text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      decoded += static_cast<char>(byte);
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

}  // namespace slipway
