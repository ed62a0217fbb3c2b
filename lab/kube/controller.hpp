#pragma once

// Stand-ins for what runs inside a cluster. Written against Api, they work on either backend.

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/http.hpp"
#include "lab/kube/api.hpp"
#include "lab/kube/config.hpp"
#include "pki/certificate.hpp"

namespace slipway::lab::kube {

/// Set to "true" on a pod that gives its node a network once it runs.
inline constexpr std::string_view cni_annotation = "lab.slipway.dev/cni";
/// Set on a pod that must not start, to the reason that it waits with, such as ImagePullBackOff.
inline constexpr std::string_view waiting_annotation = "lab.slipway.dev/waiting";

/// Opens a connection to the cluster as the holder of a client certificate with that subject.
using Login = std::function<Connection(const pki::Subject&)>;

/// A number that moves soon after an object of that resource does. With no plural, it moves
/// whenever one of those asked about so far does.
using Changes =
    std::function<std::uint64_t(const std::string& api_version, const std::string& plural)>;

struct ControllerContext {
  /// With an administrator's rights.
  Api& api;
  const ClusterConfig& config;
  const std::vector<Kubelet>& kubelets;
  const Clock& clock;
  /// Reaches the API of the backend's other clusters, given their credentials: see connect().
  HttpTransport& network;
  const Login& login;
  const Changes& changes;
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
