#pragma once

#include <memory>
#include <string>

#include "compose/workspace.hpp"

namespace slipway::compose {

/// The state where the fleet file puts it, with the fleet's key.
std::unique_ptr<state::Repository> open_repository(Workspace& workspace);

/// Where the key of local state is kept when the fleet has none of its own.
std::string key_file_path(const Workspace& workspace);

}  // namespace slipway::compose
