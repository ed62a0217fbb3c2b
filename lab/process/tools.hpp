#pragma once

#include <string>

namespace slipway::lab {

/// Where the set-up scripts put the pinned programs: ${XDG_CACHE_HOME:-~/.cache}/slipway/tools/bin.
std::string tools_directory();

/// The path of a program such as `etcd`: the pinned one, else one on the PATH. Throws if neither.
std::string find_tool(const std::string& name);

}  // namespace slipway::lab
