#include "base/text_file.hpp"

#include <algorithm>

#include <utf8.h>

#include "base/diagnostics.hpp"
#include "base/text.hpp"

namespace slipway {

std::string_view without_byte_order_mark(std::string_view bytes) {
  return bytes.substr(utf8::starts_with_bom(bytes.begin(), bytes.end()) ? sizeof utf8::bom : 0);
}

std::string decode_text(std::string_view bytes, const std::string& file) {
  std::string text =
      replace_all(replace_all(without_byte_order_mark(bytes), "\r\n", "\n"), "\r", "\n");
  // UTF-16 without a byte order mark can be valid UTF-8, with a NUL beside each letter.
  const std::size_t fault = std::min(utf8::find_invalid(text), text.find('\0'));
  if (fault == std::string::npos) return text;
  throw InputError({{file, mark_at(text, fault), "this is not UTF-8 text",
                     "save the file as UTF-8, not as UTF-16 (\"Unicode\") or in a code page"}});
}

std::optional<std::string> read_text_file_if_present(const std::string& path,
                                                     std::size_t max_bytes) {
  const auto bytes = read_file_if_present(path, max_bytes);
  return bytes ? std::optional(decode_text(*bytes, path)) : std::nullopt;
}

std::string read_text_file(const std::string& path, std::size_t max_bytes) {
  return decode_text(read_file(path, max_bytes), path);
}

}  // namespace slipway
