#pragma once

// What of the user's own writing the GitOps tree takes in.

#include <string>
#include <vector>

#include "fleet/model/fleet.hpp"

namespace slipway::fleet {

/// Refuses literal secrets in it.
void check_git_content(Fleet& fleet, Problems& problems);
/// The files whose content is copied there, ready to open.
std::vector<std::string> files_copied_to_git(const Fleet& fleet);

}  // namespace slipway::fleet
