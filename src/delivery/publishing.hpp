#pragma once

// What may leave the operator's machine with the GitOps tree.

#include <optional>
#include <string>

#include "base/error.hpp"
#include "clients/git/repository.hpp"
#include "fleet/model/fleet.hpp"

namespace slipway::delivery {

/// Throws if the tree would hold the content of a file that git is told to keep out.
void refuse_ignored_files(const fleet::Fleet& fleet, const Environment& environment);

/// Set if a commit beyond the remote's has changed more than the fleet and its tree.
std::optional<Error> why_not_to_publish(const fleet::Fleet& fleet, const git::Repository& clone,
                                        const std::optional<std::string>& remote_commit);

}  // namespace slipway::delivery
