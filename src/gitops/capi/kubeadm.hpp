#pragma once

#include <map>
#include <string>

#include "gitops/capi/groups.hpp"

namespace slipway::capi {

/// The pool's, with the region and, where the group has one host, the zone.
std::map<std::string, std::string> labels_of(const fleet::Fleet& fleet, const Group& group);

/// A KubeadmConfig's spec: all that a machine of the group does at first boot.
Value kubeadm_config(const fleet::Fleet& fleet, const fleet::Cluster& cluster, const Group& group);

}  // namespace slipway::capi
