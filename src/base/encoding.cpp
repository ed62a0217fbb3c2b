#include "base/encoding.hpp"

#include <cctype>
#include <memory>

#include <curl/curl.h>
#include <fmt/core.h>
#include <openssl/evp.h>
#include <sodium.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway {
namespace {

/// Of four digits. OpenSSL counts in an int, which a large backup would overflow.
constexpr std::size_t groups_at_once = 1 << 16;

using CurlText = std::unique_ptr<char, void (*)(void*)>;

}  // namespace

std::string base64_encode(std::string_view bytes) {
  constexpr int variant = sodium_base64_VARIANT_ORIGINAL;
  std::string text(sodium_base64_encoded_len(bytes.size(), variant), '\0');
  sodium_bin2base64(text.data(), text.size(), reinterpret_cast<const unsigned char*>(bytes.data()),
                    bytes.size(), variant);
  text.pop_back();
  return text;
}

/// Not by libsodium, which refuses spare bits that Go and OpenSSL take.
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
  const CurlText encoded(
      curl_easy_escape(nullptr, std::string(text).c_str(), static_cast<int>(text.size())),
      curl_free);
  if (!encoded) throw Error("a text is too long for a URL");
  return encoded.get();
}

std::string percent_decode(std::string_view text) {
  int size = 0;
  const CurlText decoded(
      curl_easy_unescape(nullptr, std::string(text).c_str(), static_cast<int>(text.size()), &size),
      curl_free);
  if (!decoded) throw Error("a text is too long for a URL");
  return {decoded.get(), static_cast<std::size_t>(size)};
}

}  // namespace slipway
