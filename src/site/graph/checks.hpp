#pragma once

// What can be found out about the systems around the clusters, before the first write.

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "node/graph/roster.hpp"

namespace slipway::site {

struct SiteCheck {
  std::string subject;
  std::function<engine::Diff()> look;
};

/// Those that apply to these clusters. Unless `is_thorough`, only what a plan would not find by
/// itself. The workspace's state must be open.
std::vector<SiteCheck> site_checks(Workspace& workspace, const std::list<node::Roster>& rosters,
                                   bool is_thorough);

}  // namespace slipway::site
