#pragma once

#include <functional>
#include <string>

namespace slipway::test {

/// When set, it is called before and after each file that write_file() puts in place.
extern std::function<void(const std::string& path, bool is_done)> on_file_write;

}  // namespace slipway::test
