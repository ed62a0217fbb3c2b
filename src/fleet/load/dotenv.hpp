#pragma once

#include <string>
#include <string_view>

#include "base/process.hpp"

namespace slipway::fleet {

/// `NAME=value` lines, with optional `export`, quotes (which may span lines) and comments. `$` is
/// never expanded. Takes decoded text. Throws InputError, which names lines and never shows them.
Environment parse_dotenv(std::string_view text, const std::string& file = ".env");

/// The .env in the folder, if there is one, with the real environment on top.
Environment with_dotenv(const std::string& directory, const Environment& real);

}  // namespace slipway::fleet
