// What each Kubernetes minor no longer takes, from data/kubernetes_removals.txt.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/version.hpp"

namespace slipway::fleet {

/// Why that program would not start with the flag, which has no dashes before it.
std::optional<std::string> why_flag_is_refused(const Version& kubernetes,
                                               const std::string& program, const std::string& flag,
                                               const std::string& value);
inline constexpr const char* refused_flag_hint = "remove it; one apply can do that and the upgrade";

/// Each is "group/version/resource".
std::vector<std::string> resources_dropped_by(int minor);

}  // namespace slipway::fleet
