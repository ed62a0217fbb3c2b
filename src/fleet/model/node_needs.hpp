#pragma once

#include "base/value.hpp"

namespace slipway::fleet {

/// What a cluster's components ask of every node, in no distribution's terms. Each distribution's
/// writer puts it beneath the user's own settings, which therefore win.
struct NodeNeeds {
  bool default_cni = true;
  bool kube_proxy = true;
  bool default_dns = true;
  bool external_cloud_provider = false;
  /// Kubelets have the cluster sign their serving certificates.
  bool signed_kubelet_certificates = false;
};

/// Adds to a map of settings what it lacks; lists are joined.
void add_beneath(Value& stated, const Value& needed);

}  // namespace slipway::fleet
