#pragma once

// The Proxmox provider clones the one template that matches its tags, and a template on local
// storage can be cloned only on its own host. So a pool becomes one group of machines for each
// host.

#include <string>
#include <vector>

#include "fleet/model/fleet.hpp"

namespace slipway::capi {

/// Equal on the nodes of groups that the autoscaler may take for one another.
inline constexpr const char* shape_label = "slipway.dev/shape";

struct Group {
  /// With the balancing label among its labels.
  fleet::Pool pool;
  /// Of its MachineDeployment or KubeadmControlPlane.
  std::string name;
  /// The first holds the template. Only a control plane has several, which takes shared storage.
  /// With none, as a render cannot ask Proxmox for them, machines stay on their template's host.
  std::vector<std::string> hosts;
  /// Equal for a fixed pool.
  int min = 0;
  int max = 0;
  /// Carried by one template in all of Proxmox.
  std::string template_tag;
};

/// The control plane first, if Cluster API runs it. A host whose share is nothing has no group.
std::vector<Group> groups_of(const fleet::Fleet& fleet, const fleet::Cluster& cluster);

/// In the manager, for all of the cluster's objects and Secrets.
std::string namespace_of(const std::string& cluster);
/// On each VM that Cluster API makes for the cluster.
std::string vm_tag(const std::string& fleet, const std::string& cluster);
/// A few characters that change whenever the value does.
std::string fingerprint(const Value& value);

}  // namespace slipway::capi
