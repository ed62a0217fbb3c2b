#pragma once

// The one place where the bytes of a file that a person saved become text.

#include <optional>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace slipway {

std::string_view without_byte_order_mark(std::string_view bytes);

/// UTF-8 without a byte order mark, whose lines end in "\n". Throws InputError for any other
/// encoding, quoting nothing.
std::string decode_text(std::string_view bytes, const std::string& file);

/// read_file_if_present() and read_file(), decoded.
std::optional<std::string> read_text_file_if_present(const std::string& path,
                                                     std::size_t max_bytes = largest_file);
std::string read_text_file(const std::string& path, std::size_t max_bytes = largest_file);

}  // namespace slipway
