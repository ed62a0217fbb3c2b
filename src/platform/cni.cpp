#include "platform/cni.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "catalog/catalog.hpp"

namespace slipway::platform {
namespace {

struct KnownCni {
  std::string_view name;
  std::string_view chart;
  std::string_view daemon_set;
};

constexpr std::array known_cnis = {KnownCni{bundled_cni, "-", "kube-flannel"},
                                   KnownCni{"antrea", "antrea", "antrea-agent"},
                                   KnownCni{"calico", "calico", "calico-node"},
                                   KnownCni{"calico", "tigera-operator", "calico-node"},
                                   KnownCni{"canal", "canal", "canal"},
                                   KnownCni{"cilium", "cilium", "cilium"},
                                   KnownCni{"flannel", "flannel", "kube-flannel-ds"},
                                   KnownCni{"kube-ovn", "kube-ovn", "kube-ovn-cni"},
                                   KnownCni{"weave", "weave-net", "weave-net"}};

std::string cni_by(std::string_view KnownCni::* sign, std::string_view text) {
  const auto* found = std::ranges::find(known_cnis, text, sign);
  return found == known_cnis.end() ? "" : std::string(found->name);
}

}  // namespace

std::string cni_of(const fleet::Component& component) {
  if (component.chart) return cni_by(&KnownCni::chart, component.chart->name);
  const bool is_cni =
      !component.is_own() && is_one_of(component.name, catalog::providers_of("cni"));
  return is_cni ? component.name : "";
}

std::string cni_with_daemon_set(std::string_view name) {
  return cni_by(&KnownCni::daemon_set, name);
}

}  // namespace slipway::platform
