#pragma once

#include <string>

#include "lab/kube/api.hpp"
#include "lab/kube/config.hpp"

namespace slipway::lab::kube {

/// A container's `waiting` state. With no reason, it may start.
struct Wait {
  std::string reason = {};
  std::string message = {};
  /// It ends when a Secret or a ConfigMap appears.
  bool is_for_object = false;
};

/// Checks the Secrets, ConfigMaps and capabilities that the pod asks for.
Wait check_pod_needs(const Kubelet& kubelet, Api& api, const Value& pod);

}  // namespace slipway::lab::kube
