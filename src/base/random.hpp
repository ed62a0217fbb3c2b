#pragma once

#include <string>
#include <string_view>

namespace slipway {

// All from the system's cryptographic generator.
std::string random_bytes(std::size_t count);
std::string random_text(std::size_t length,
                        std::string_view alphabet = "abcdefghijklmnopqrstuvwxyz0123456789");
/// Version 4, in lower case.
std::string random_uuid();

}  // namespace slipway
