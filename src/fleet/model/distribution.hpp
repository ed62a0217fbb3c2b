#pragma once

#include "base/enum_words.hpp"

namespace slipway::fleet {

BOOST_DEFINE_ENUM_CLASS(Distribution, talos, k3s, kubeadm)

/// What code outside src/distro may know of a distribution.
struct DistributionTraits {
  /// A general Linux, set up by cloud-init from a first-boot ISO. Else an Image Factory image.
  bool boots_cloud_image = false;
  /// Nodes are configured, inspected, backed up and upgraded through Talos's API.
  bool has_node_api = false;
  /// Its machines are always Cluster API's, so state knows none of them.
  bool needs_cluster_api = false;
  bool has_cni = true;
  /// It brings an ingress controller, a storage class and more, which `k3s.config` turns off.
  bool has_add_ons = false;
  /// The CPU model below which it does not boot, if any.
  const char* least_cpu = "";
  /// Of node-role.kubernetes.io/control-plane.
  const char* control_plane_label = "";
};

constexpr DistributionTraits traits_of(Distribution distribution) {
  switch (distribution) {
    case Distribution::talos:
      return {.has_node_api = true, .least_cpu = "x86-64-v2"};
    case Distribution::k3s:
      return {.boots_cloud_image = true, .has_add_ons = true, .control_plane_label = "true"};
    case Distribution::kubeadm:
      return {.boots_cloud_image = true, .needs_cluster_api = true, .has_cni = false};
  }
  return {};
}

}  // namespace slipway::fleet
