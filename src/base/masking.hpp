#pragma once

// For text and documents that came from outside and may hold secrets that we cannot name.

#include <set>
#include <string>
#include <string_view>

#include "base/value.hpp"

namespace slipway {

inline constexpr std::string_view masked = "(secret)";

/// Whether a field's name suggests that its value, or anything under it, is a secret.
bool is_sensitive_key(std::string_view key);

/// Replaces PEM blocks, long base64 runs, bootstrap tokens and what a URL holds before its host
/// or in its query.
std::string mask_credentials(std::string_view text);

/// The values in a config that came from secret references. A comment in its text has their
/// digests, so they stay known for as long as a node has that text.
class KnownSecrets {
 public:
  static KnownSecrets noted_in(std::string_view config);
  /// The config's first line, or "".
  [[nodiscard]] std::string comment() const;

  void add(std::string_view value);
  void add_all(const KnownSecrets& other);
  [[nodiscard]] bool has(std::string_view value) const;

 private:
  std::set<std::string> digests_;
};

/// What the keys that lead to a place in a node's settings say of the value there.
class Secrecy {
 public:
  [[nodiscard]] Secrecy under(const std::string& key) const;
  /// The scalar, with "(secret)" for all or part of it where it may be one.
  [[nodiscard]] Value mask(const Value& scalar) const;
  [[nodiscard]] bool is_secret() const { return is_secret_; }

 private:
  std::string key_;
  bool is_secret_ = false;
  bool is_public_ = false;
};

/// A machine config, a patch of either kind, or other settings of a node, with each scalar masked.
Value mask_settings(const Value& settings, const Secrecy& secrecy = {});

}  // namespace slipway
