#pragma once

// What slipway itself puts into a k3s cluster. Each list is in the order to apply it.

#include <string>
#include <vector>

#include "fleet/model/fleet.hpp"

namespace slipway::nodeconfig {

/// kube-vip, which keeps the VIP on one of the servers. The DaemonSet is last.
std::vector<Value> kube_vip_objects(const fleet::Cluster& cluster);

/// Not upstream's `system-upgrade`, where the user or Rancher may run a controller of their own.
inline constexpr const char* k3s_upgrade_namespace = "slipway-upgrade";

/// system-upgrade-controller, which registers its own CRD. The Deployment is last.
std::vector<Value> upgrade_controller_objects(const fleet::Cluster& cluster);
/// A Plan for one node alone, since slipway decides when each may go.
Value upgrade_plan(const std::string& node, const std::string& release);
/// Has a server's Plan take an etcd snapshot first, without which it does not upgrade.
void add_snapshot_step(Value& plan);

/// A Job in kube-system that gives a running node the timer by which its certificates are renewed.
Value renewal_job(const std::string& name, const std::string& node, const std::string& release);

/// Tells the servers where snapshots go.
Value snapshot_secret(const fleet::Fleet& fleet, const fleet::Cluster& cluster,
                      const Secret& access_key, const Secret& secret_key);

}  // namespace slipway::nodeconfig
