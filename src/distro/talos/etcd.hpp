#pragma once

#include "engine/resource.hpp"
#include "node/cluster/etcd.hpp"

namespace slipway::talos {

class TalosEtcd final : public node::Etcd {
 public:
  node::EtcdView observe(node::LiveCluster& cluster) const override;
  std::string remove(node::LiveCluster& cluster, const node::EtcdView& view,
                     const node::Member& member) const override;
};

/// etcd has been started. A node checks only its own disk before starting one, so the right to do
/// so is bound to one VM's UUID, in state, before the call, and never moves.
class EtcdBootstrap final : public engine::Step {
 public:
  /// `node` is bound if none is yet.
  EtcdBootstrap(node::LiveCluster& cluster, std::string node);

  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  [[nodiscard]] bool etcd_runs_anywhere() const;

  node::LiveCluster& cluster_;
  std::string node_;
  bool has_called_ = false;
};

}  // namespace slipway::talos
