#pragma once

// What a manager holds for one cluster. Nothing here is secret, and all follows from the fleet
// file.

#include <string>
#include <vector>

#include "gitops/capi/groups.hpp"

namespace slipway::capi {

inline constexpr const char* core_version = "cluster.x-k8s.io/v1beta2";
inline constexpr const char* cluster_label = "cluster.x-k8s.io/cluster-name";
/// On each Machine: its pool's name.
inline constexpr const char* machine_pool_label = "slipway.dev/pool";

/// The name of the Proxmox provider's token among a cluster's.
inline constexpr const char* proxmox_role = "capi";

/// The Cluster and all that it refers to, each after what it needs. Templates cannot be changed,
/// so each is named for its content, but for the Proxmox pool that confines its token.
std::vector<Value> machine_objects(const fleet::Fleet& fleet, const fleet::Cluster& cluster);
/// For the cluster-autoscaler chart.
Value autoscaler_values(const fleet::Cluster& cluster);

// The Secrets that those objects name, which slipway writes through the API.
std::string credentials_secret(const fleet::Cluster& cluster);
std::string join_secret(const fleet::Cluster& cluster, const std::string& pool);
std::string ssh_keys_secret(const fleet::Cluster& cluster);
/// For a cluster that manages its own workers. It names the controller's own ServiceAccount files,
/// so it holds no credential and cannot expire.
std::string in_cluster_kubeconfig(const fleet::Cluster& cluster);

}  // namespace slipway::capi
