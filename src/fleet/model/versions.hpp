#pragma once

#include <string>
#include <vector>

#include "base/version.hpp"

namespace slipway::fleet {

/// Talos 1.14 rewrote the config, but still takes the 1.13 form.
inline constexpr int newest_contract = 13;

/// One Talos minor. Every number is the minor of a 1.x release.
struct TalosRelease {
  int minor = 0;
  int oldest_kubernetes = 0;
  int newest_kubernetes = 0;
};

/// Oldest first.
const std::vector<TalosRelease>& talos_releases();
/// Null for a version that this build does not support.
const TalosRelease* find_talos_release(const Version& talos);
bool talos_runs_kubernetes(const Version& talos, const Version& kubernetes);

Version default_talos();
Version default_kubernetes();
/// The default, unless that Talos is too old to run it.
Version default_kubernetes_for(const Version& talos);
/// The config contract of a cluster created with this version.
int contract_for(const Version& talos);
/// "v1.34.3+k3s1": the first k3s build of that version, unless the version names one.
std::string k3s_release(const Version& kubernetes);

}  // namespace slipway::fleet
