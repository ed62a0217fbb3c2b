#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/version.hpp"
#include "fleet/model/distribution.hpp"

namespace slipway::fleet {

/// One Talos minor. Every number but `patch` is the minor of a 1.x release.
struct TalosRelease {
  int minor = 0;
  /// The recommended one.
  int patch = 0;
  int oldest_kubernetes = 0;
  int newest_kubernetes = 0;

  [[nodiscard]] Version version() const { return {1, minor, patch}; }
};

/// The first contract whose config has most of Kubernetes's settings in documents of their own.
inline constexpr int document_contract = 14;

/// Oldest first.
const std::vector<TalosRelease>& talos_releases();
/// Null for a version that this build does not support.
const TalosRelease* find_talos_release(const Version& talos);
bool talos_runs_kubernetes(const Version& talos, const Version& kubernetes);

/// The newest, or the newest that runs this Kubernetes.
Version default_talos(const std::optional<Version>& kubernetes = {});
/// The recommended release of a minor from talos_releases().
Version kubernetes_release(int minor);
/// Before its components have their say. `talos` counts only for that distribution.
Version default_kubernetes(Distribution distribution, const Version& talos);
/// "v1.34.3+k3s1": the first k3s build of that version, unless the version names one.
std::string k3s_release(const Version& kubernetes);

}  // namespace slipway::fleet
