#pragma once

// The CNIs that slipway can tell by sight. Two of them in one cluster fight over each pod.

#include <string>
#include <string_view>

#include "fleet/model/component.hpp"

namespace slipway::platform {

/// What Talos and k3s run unless they are told not to.
inline constexpr const char* bundled_cni = "the bundled flannel";

/// Each gives the CNI's name, or "".
std::string cni_of(const fleet::Component& component);
std::string cni_with_daemon_set(std::string_view name);

}  // namespace slipway::platform
