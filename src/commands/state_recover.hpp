#pragma once

#include <map>
#include <string>
#include <vector>

#include "commands/operation.hpp"
#include "machine/vm/adoption.hpp"

namespace slipway::commands {

/// Mends state that is lost or out of date: from its copy on this machine, and then from what the
/// VMs and nodes show. It writes nothing but state. The workspace must hold the clusters' leases.
class StateRecovery final : public Operation {
 public:
  StateRecovery(Workspace& workspace, const std::vector<std::string>& clusters)
      : Operation(workspace), clusters_(clusters) {}
  void plan() override;
  engine::Report carry_out(const engine::EventSink& sink) override;

 private:
  void recover(const std::string& name);
  /// The ids that VMs give for a cluster of that name.
  [[nodiscard]] std::vector<std::string> marked_ids(const std::string& name) const;
  /// Returns the folder that it came from, or "" if there is no copy that is better than the state.
  std::string take_copy(const std::string& name);

  std::vector<std::string> clusters_;
  std::vector<vm::FoundVm> vms_;
  /// The shared document that is beside each copy taken, by cluster.
  std::map<std::string, Value> shared_;
};

}  // namespace slipway::commands
