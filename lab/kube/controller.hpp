#pragma once

// Stand-ins for what runs inside a cluster. Written against Api, they work on either backend.

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/http.hpp"
#include "lab/kube/api.hpp"
#include "lab/kube/config.hpp"

namespace slipway::lab::kube {

/// Set to "true" on a pod that gives its node a network once it runs.
inline constexpr std::string_view cni_annotation = "lab.slipway.dev/cni";
/// Set on a pod that must not start, to the reason that it waits with, such as ImagePullBackOff.
inline constexpr std::string_view waiting_annotation = "lab.slipway.dev/waiting";

struct ControllerContext {
  /// With an administrator's rights.
  Api& api;
  const ClusterConfig& config;
  const std::vector<Kubelet>& kubelets;
  const Clock& clock;
  /// Reaches the API of the backend's other clusters, given their credentials: see connect().
  HttpTransport& network;
};

class Controller {
 public:
  virtual ~Controller() = default;
  /// One pass; it runs about once a second while the API is served, possibly on a background
  /// thread. An Error ends the pass and shows in Cluster::problem().
  virtual void reconcile(const ControllerContext& context) = 0;
};

using ControllerFactory = std::function<std::unique_ptr<Controller>()>;

}  // namespace slipway::lab::kube
