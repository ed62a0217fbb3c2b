#pragma once

// The scratch repository, and the remote that stands in for the fleet's `gitops.repo`.

#include <string>
#include <vector>

#include "base/value.hpp"

namespace slipway::lab {

/// Commits all but the ignored paths. With `gitops`, that commit is also in `scratch`/remote.git,
/// which is `origin`; a repository on SSH is reached through a stand-in `scratch`/bin/ssh.
void create_repository(const std::string& repository, const std::vector<std::string>& ignored,
                       const Value& gitops, const std::string& scratch);

inline std::string remotes_folder(const std::string& scratch) { return scratch + "/remotes"; }

}  // namespace slipway::lab
