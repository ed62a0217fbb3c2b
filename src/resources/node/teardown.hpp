#pragma once

#include "resources/node/cluster_state.hpp"
#include "resources/vm/vm.hpp"

namespace slipway::node {

/// A VM goes with its whole cluster, so it is neither drained nor asked to leave etcd, which the
/// last member could not do.
class Teardown final : public engine::Resource {
 public:
  Teardown(const std::string& cluster, ClusterState& state, vm::Vm& vm);

  engine::Observation observe() override { return vm_.observe(); }
  engine::Observation survey() override { return observe(); }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;
  [[nodiscard]] std::vector<std::string> claims() const override;

 private:
  ClusterState& state_;
  vm::Vm& vm_;
};

/// The cluster's keys and records go, once nothing is left that they describe.
class StateRemoval final : public engine::Resource {
 public:
  StateRemoval(const std::string& cluster, ClusterState& state);

  engine::Observation observe() override { return {}; }
  engine::Observation survey() override { return {}; }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  ClusterState& state_;
};

}  // namespace slipway::node
