#pragma once

// The scratch repository, and the remote that stands in for the fleet's `gitops.repo`.

#include <optional>
#include <string>
#include <vector>

#include "base/http.hpp"
#include "base/url.hpp"
#include "base/value.hpp"

namespace slipway::lab {

/// Commits all but the ignored paths. With `gitops`, that commit is also in `scratch`/remote.git,
/// which is `origin`; a repository on SSH is reached through a stand-in `scratch`/bin/ssh.
void create_repository(const std::string& repository, const std::vector<std::string>& ignored,
                       const Value& gitops, const std::string& scratch);

/// nullopt unless the repository is on HTTP.
std::optional<Url> http_remote(const Value& gitops);

/// Answers for `scratch`/remote.git at the remote's path, through git's own HTTP backend. Anyone
/// may fetch and push.
HttpResponse serve_git(const std::string& scratch, const Url& remote, const HttpRequest& request);

}  // namespace slipway::lab
