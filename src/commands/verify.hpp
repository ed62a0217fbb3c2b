#pragma once

#include <string>
#include <vector>

#include "workspace/workspace.hpp"

namespace slipway::commands {

struct Verdict {
  std::string cluster;
  /// "api", "dns", "ingress", "load-balancer" or "tailscale".
  std::string kind;
  std::string name;
  bool is_ok = false;
  std::string detail = {};
  std::string hint = {};
};

/// Tries, from this machine, each way into these clusters. The workspace's state must be open.
std::vector<Verdict> verify(Workspace& workspace, const std::vector<std::string>& clusters);

}  // namespace slipway::commands
