#include "fleet/model/versions.hpp"

#include <algorithm>

namespace slipway::fleet {

const std::vector<TalosRelease>& talos_releases() {
  static const std::vector<TalosRelease> releases = {
      {10, 28, 33}, {11, 29, 34}, {12, 30, 35}, {13, 31, 36}, {14, 32, 37}};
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

Version default_talos() { return {1, 12, 6}; }

Version default_kubernetes() { return {1, 34, 3}; }

Version default_kubernetes_for(const Version& talos) {
  return talos.minor == 10 ? Version{1, 33, 6} : default_kubernetes();
}

int contract_for(const Version& talos) { return std::min(talos.minor, newest_contract); }

std::string k3s_release(const Version& kubernetes) {
  return kubernetes.str() + (kubernetes.suffix.find("+k3s") == std::string::npos ? "+k3s1" : "");
}

}  // namespace slipway::fleet
