#include "base/masking.hpp"

#include <algorithm>

#include "base/digest.hpp"
#include "base/text.hpp"

namespace slipway {
namespace {

constexpr auto none = std::string_view::npos;
constexpr std::string_view secrets_comment = "# slipway masks: ";

std::string secret_digest(std::string_view value) { return sha256_hex(value).substr(0, 16); }

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower_or_digit(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
bool is_base64(char c) { return is_upper(c) || is_lower_or_digit(c) || contains("+/=-_", {&c, 1}); }

// Each of these gives the length of the credential at the start of the text, or 0.

std::size_t pem_block(std::string_view text) {
  if (!text.starts_with("-----BEGIN ")) return 0;
  const auto footer = text.find("-----END ");
  const auto end = footer == none ? none : text.find("-----", footer + 5);
  return end == none ? text.size() : end + 5;
}

// Hashes, paths and identifiers are long too, but have few capitals.
std::size_t base64_run(std::string_view text) {
  // udev's links hold a disk's make and model, in capitals.
  if (text.starts_with("/dev/disk/")) return 0;
  const auto end = std::find_if_not(text.begin(), text.end(), is_base64);
  const auto length = end - text.begin();
  const bool is_random = length >= 32 && std::count_if(text.begin(), end, is_upper) * 6 >= length;
  return is_random ? static_cast<std::size_t>(length) : 0;
}

std::size_t bootstrap_token(std::string_view text) {
  constexpr std::size_t length = 23;
  if (text.size() < length || text[6] != '.') return 0;
  if (text.size() > length && is_lower_or_digit(text[length])) return 0;
  return std::count_if(text.begin(), text.begin() + length, is_lower_or_digit) == 22 ? length : 0;
}

/// How much of `url`, which follows a `://`, is a user and a password.
std::size_t user_information(std::string_view url) {
  const auto at = url.substr(0, url.find('/')).rfind('@');
  return at == none ? 0 : at;
}

/// Such a key says where a secret is, or how it is used.
bool only_mentions_a_secret(const std::string& name) {
  for (const char* end : {"name", "ref", "file", "path", "dir", "ttl", "expiration", "publickey",
                          "topologykey", "pullsecrets"}) {
    if (name.ends_with(end)) return true;
  }
  return name.starts_with("existing");
}

/// Whole files can hold anything, and arguments such as password=x name their own secret.
bool is_opaque(const std::string& text) {
  return contains(text, "\n") || std::ranges::any_of(split(text, ' '), [](const std::string& word) {
           const std::string name = word.substr(0, word.find('='));
           return name != word && !contains(name, "://") && is_sensitive_key(name);
         });
}

}  // namespace

KnownSecrets KnownSecrets::noted_in(std::string_view config) {
  KnownSecrets known;
  if (!config.starts_with(secrets_comment)) return known;
  config.remove_prefix(secrets_comment.size());
  for (const std::string& digest : split(config.substr(0, config.find('\n')), ' '))
    known.digests_.insert(digest);
  return known;
}

std::string KnownSecrets::comment() const {
  if (digests_.empty()) return {};
  return std::string(secrets_comment) + join({digests_.begin(), digests_.end()}, " ") + "\n";
}

void KnownSecrets::add(std::string_view value) { digests_.insert(secret_digest(value)); }

void KnownSecrets::add_all(const KnownSecrets& other) {
  digests_.insert(other.digests_.begin(), other.digests_.end());
}

bool KnownSecrets::has(std::string_view value) const {
  return !digests_.empty() && digests_.contains(secret_digest(value));
}

Secrecy Secrecy::under(const std::string& key) const {
  Secrecy inner = *this;
  inner.key_ = key;
  // A taint's `key` is none, and labels and taints are there for all to read.
  inner.is_public_ =
      is_public_ || is_one_of(key, {"registerWithTaints", "nodeLabels", "nodeTaints"});
  inner.is_secret_ =
      is_secret_ || (is_sensitive_key(key) && !is_public_) ||
      is_one_of(key_ + "." + key, {"cluster.id", "machine.pods", ".clusterID", ".pod"});
  return inner;
}

Value Secrecy::mask(const Value& scalar) const {
  const std::string& text = scalar.text();
  if (text.empty() || scalar.type() == Value::Type::boolean) return scalar;
  if (is_secret_ || is_opaque(text)) return masked;
  const std::string shown = mask_credentials(text);
  return shown == text ? scalar : Value(shown);
}

Value mask_settings(const Value& settings, const Secrecy& secrecy) {
  if (settings.is_scalar()) return secrecy.mask(settings);
  if (settings.empty()) return settings;
  Value result;
  for (const Value& item : settings.items()) result.push(mask_settings(item, secrecy));
  for (const Value::Entry& entry : settings.entries()) {
    Secrecy inner = secrecy.under(entry.key);
    // A JSON patch names its place in a text.
    if (entry.key == "value" && settings.contains("op")) {
      for (const std::string& step : split(settings["path"].text(), '/')) inner = inner.under(step);
    }
    result.set(entry.key, mask_settings(entry.value, inner));
  }
  return result;
}

bool is_sensitive_key(std::string_view key) {
  const std::string name = to_lower(key);
  if (only_mentions_a_secret(name)) return false;
  for (const char* part : {"secret", "token", "passw", "passphrase", "credential", "privatekey"}) {
    if (contains(name, part)) return true;
  }
  return name.ends_with("key") || name == "auth" || name == "authorization" || name == "env" ||
         name == "environment" || name == "variables" || name.ends_with("headers") ||
         name == "content" || name == "contents";
}

std::string mask_credentials(std::string_view text) {
  std::string result;
  bool starts_word = true;
  std::size_t left_of_url = 0;
  while (!text.empty()) {
    std::size_t length = pem_block(text);
    if (length == 0 && starts_word) length = base64_run(text);
    if (length == 0) length = bootstrap_token(text);
    if (length > 0) {
      result += masked;
    } else if (text.starts_with("://")) {
      if (left_of_url == 0) left_of_url = std::min(text.find_first_of(" \t\r\n\"'"), text.size());
      length = 3 + user_information(text.substr(3, left_of_url - 3));
      result.append("://").append(length > 3 ? masked : "");
    } else if (left_of_url > 0 && text.starts_with('?')) {
      result.append("?").append(masked);
      length = left_of_url;
    } else {
      result += text.front();
      length = 1;
    }
    starts_word = !is_base64(text[length - 1]);
    left_of_url -= std::min(length, left_of_url);
    text.remove_prefix(length);
  }
  return result;
}

}  // namespace slipway
