#pragma once

#include <optional>

#include "engine/resource.hpp"
#include "resources/k3s/machine.hpp"
#include "resources/node/relabelling.hpp"

namespace slipway::k3s {

/// A new server votes in etcd, which takes one learner at a time. It need not be Ready for that.
class Membership final : public engine::Resource {
 public:
  explicit Membership(Machine& machine);

  engine::Observation observe() override { return machine_.observe(); }
  engine::Observation survey() override { return {}; }
  /// The plan shows the node, which this is a part of.
  [[nodiscard]] engine::Diff diff() const override { return {}; }
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  Machine& machine_;
};

/// A node is a working part of its cluster, with the file's labels and taints.
class Join final : public engine::Resource {
 public:
  explicit Join(Machine& machine);

  engine::Observation observe() override;
  engine::Observation survey() override;
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  Machine& machine_;
  nodeconfig::ApiSettings wanted_;
  std::optional<kube::Node> node_;
  /// Set if its VM was found stopped.
  std::string stale_boot_id_;
};

}  // namespace slipway::k3s
