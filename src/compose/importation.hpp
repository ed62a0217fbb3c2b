#pragma once

#include <string>
#include <vector>

#include "compose/existing_nodes.hpp"
#include "compose/operation.hpp"
#include "nodeconfig/talos/config.hpp"

namespace slipway::compose {

/// Takes a running Talos cluster into state. All that it writes outside is each VM's marker. The
/// workspace must hold the cluster's lease.
class Importation final : public Operation {
 public:
  Importation(Workspace& workspace, const std::string& cluster,
              const nodeconfig::TalosSecrets& secrets);
  engine::Report carry_out(const engine::EventSink& sink) override;

  /// What fleet.lock must hold for nothing to be upgraded unasked.
  [[nodiscard]] fleet::Lock lock() const;

 private:
  bool is_new(const Value& secrets);
  void take_in(const ExistingNode& existing);
  void check_network(const ExistingNode& existing, const nodeconfig::MachineConfig& config);
  void note_versions(const ExistingNode& existing, const nodeconfig::MachineConfig& config,
                     const std::string& talos);

  const fleet::Cluster& spec_;
  node::Cluster& cluster_;
  /// The oldest of each that any node has.
  fleet::ClusterLock runs_;
};

}  // namespace slipway::compose
