#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace slipway {

/// The standard alphabet, padded, on one line.
std::string base64_encode(std::string_view bytes);
/// Takes either alphabet, with or without padding and line breaks.
std::optional<std::string> base64_decode(std::string_view text);

/// Lower case.
std::string hex_encode(std::string_view bytes);

/// Encodes everything but A-Za-z0-9-._~, so the result is safe anywhere in a URL or a form.
std::string percent_encode(std::string_view text);
/// Leaves `+` and malformed escapes as they are.
std::string percent_decode(std::string_view text);

}  // namespace slipway
