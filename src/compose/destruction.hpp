#pragma once

#include <list>
#include <map>
#include <string>
#include <vector>

#include "compose/cluster_api.hpp"
#include "compose/delivery.hpp"
#include "compose/images.hpp"
#include "compose/operation.hpp"
#include "resources/vm/vm.hpp"

namespace slipway::compose {

/// Removes all that state records for some clusters, and then that state. The workspace must hold
/// the leases of those that have state. The others are only checked for VMs.
class Destruction final : public Operation {
 public:
  Destruction(Workspace& workspace, const std::vector<std::string>& clusters);
  engine::Report carry_out(const engine::EventSink& sink) override;

 private:
  void check_may_go(const std::string& name);
  /// After the plan, which has looked at each VM.
  void check_state(const std::string& name);
  /// Returns the last step, which is the state's own removal.
  const engine::Resource& add_cluster(const std::string& name);

  std::vector<std::string> clusters_;
  Images images_;
  Delivery delivery_;
  std::list<capi::Manager> managers_;
  /// By cluster.
  std::map<std::string, std::list<vm::Vm>> vms_;
  std::list<site::Context> site_contexts_;
  /// These follow the copies of templates too, which are in the Proxmox pool.
  std::vector<const engine::Resource*> site_removals_;
};

}  // namespace slipway::compose
