#pragma once

#include "compose/backup.hpp"
#include "compose/operation.hpp"
#include "compose/roster.hpp"

namespace slipway::compose {

/// Gives a cluster that has no state the one in its backup, brought up to date with its VMs. State
/// that exists is kept. The workspace must hold the cluster's lease.
class StateRestoration final : public Operation {
 public:
  /// The state is a draft until this, or a Convergence after store_images(), is carried out.
  StateRestoration(Workspace& workspace, const Backup& backup);

  engine::Report carry_out(const engine::EventSink& sink) override;
  void store_images();
  /// What makes a Convergence restore etcd too.
  [[nodiscard]] Requests etcd_requests() const;

 private:
  const Backup& backup_;
  node::Cluster& cluster_;
};

}  // namespace slipway::compose
