#include "fleet/model/versions.hpp"

#include <algorithm>
#include <map>

namespace slipway::fleet {

const std::vector<TalosRelease>& talos_releases() {
  static const std::vector<TalosRelease> releases = {
      {10, 9, 28, 33}, {11, 6, 29, 34}, {12, 11, 30, 35}, {13, 9, 31, 36}, {14, 1, 32, 37}};
  return releases;
}

const TalosRelease* find_talos_release(const Version& talos) {
  const auto found = std::ranges::find(talos_releases(), talos.minor, &TalosRelease::minor);
  return talos.major == 1 && found != talos_releases().end() ? &*found : nullptr;
}

bool talos_runs_kubernetes(const Version& talos, const Version& kubernetes) {
  const TalosRelease* release = find_talos_release(talos);
  return release != nullptr && kubernetes.major == 1 &&
         kubernetes.minor >= release->oldest_kubernetes &&
         kubernetes.minor <= release->newest_kubernetes;
}

Version default_talos(const std::optional<Version>& kubernetes) {
  Version newest = talos_releases().back().version();
  for (const TalosRelease& release : talos_releases()) {
    if (kubernetes && talos_runs_kubernetes(release.version(), *kubernetes))
      newest = release.version();
  }
  return newest;
}

Version kubernetes_release(int minor) {
  // Each has a kubelet image for Talos, and up to 1.36 a k3s release.
  static const std::map<int, int> patches = {{28, 15}, {29, 15}, {30, 14}, {31, 14}, {32, 10},
                                             {33, 6},  {34, 3},  {35, 4},  {36, 3},  {37, 1}};
  return {1, minor, patches.at(minor)};
}

Version default_kubernetes(Distribution distribution, const Version& talos) {
  const DistributionTraits traits = traits_of(distribution);
  // It must be the one in the user's template, so it does not follow the releases.
  if (traits.needs_cluster_api) return kubernetes_release(34);
  if (!traits.has_node_api) return kubernetes_release(36);
  const TalosRelease* release = find_talos_release(talos);
  return kubernetes_release(
      (release != nullptr ? *release : talos_releases().back()).newest_kubernetes);
}

std::string k3s_release(const Version& kubernetes) {
  return kubernetes.str() + (kubernetes.suffix.find("+k3s") == std::string::npos ? "+k3s1" : "");
}

}  // namespace slipway::fleet
