#pragma once

#include <memory>

#include "lab/kube/controller.hpp"

namespace slipway::lab::scaler {

/// Runs one cluster's two autoscaling pods, over real sockets:
///   - the provider as a real process: `slipway` with the pod's arguments and service account;
///   - cluster-autoscaler as the stand-in or, if SLIPWAY_LAB_CLUSTER_AUTOSCALER names one, the real
///     program, with the pod's flags and Secret.
/// Each mount becomes a scratch folder and each port a free one of 127.0.0.1.
std::unique_ptr<kube::Controller> make_pod_runner();

}  // namespace slipway::lab::scaler
