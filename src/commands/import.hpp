#pragma once

#include <string>
#include <vector>

#include "commands/operation.hpp"
#include "distro/talos/existing_nodes.hpp"
#include "nodeconfig/talos/config.hpp"

namespace slipway::commands {

/// Takes a running Talos cluster into state. All that it writes outside is each VM's marker. The
/// workspace must hold the cluster's lease.
class Importation final : public Operation {
 public:
  Importation(Workspace& workspace, const std::string& cluster,
              const nodeconfig::TalosSecrets& secrets)
      : Operation(workspace),
        spec_(*workspace.fleet().find_cluster(cluster)),
        cluster_(workspace.cluster(cluster)),
        bundle_(nodeconfig::to_value(secrets)) {}
  void plan() override;
  engine::Report carry_out(const engine::EventSink& sink) override;

  /// What fleet.lock must hold for nothing to be upgraded unasked.
  [[nodiscard]] fleet::Lock lock() const;

 private:
  bool is_new(const Value& secrets);
  void take_in(const talos::ExistingNode& existing);
  void check_protection(const talos::ExistingNode& existing,
                        const nodeconfig::MachineConfig& config, bool has_secure_boot);
  void check_network(const talos::ExistingNode& existing, const nodeconfig::MachineConfig& config);
  void note_versions(const talos::ExistingNode& existing, const nodeconfig::MachineConfig& config,
                     const std::string& talos);

  const fleet::Cluster& spec_;
  node::LiveCluster& cluster_;
  Value bundle_;
  /// The oldest of each that any node has.
  fleet::ClusterLock runs_;
  bool has_documents_ = false;
};

}  // namespace slipway::commands
