#include "fleet/model/taints.hpp"

#include <string>

namespace slipway::fleet {

std::vector<Taint> barriers(const Cluster& cluster, const Pool& pool) {
  std::vector<Taint> taints = pool.taints;
  std::erase_if(taints, [](const Taint& taint) { return taint.effect == "PreferNoSchedule"; });
  if (pool.role == Role::control_plane && !cluster.schedulable) {
    taints.push_back({std::string(control_plane_key), "", "NoSchedule"});
  }
  return taints;
}

}  // namespace slipway::fleet
