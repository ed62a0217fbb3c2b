#pragma once

// For text and documents that came from outside and may hold secrets that we cannot name.

#include <string>
#include <string_view>

namespace slipway {

inline constexpr std::string_view masked = "(secret)";

/// Whether a field's name suggests that its value, or anything under it, is a secret.
bool is_sensitive_key(std::string_view key);

/// Replaces PEM blocks, long base64 runs, bootstrap tokens and what a URL holds before its host
/// or in its query.
std::string mask_credentials(std::string_view text);

}  // namespace slipway
