#pragma once

// What happens once in a cluster's life, in order: its secrets, etcd's start, the first answer of
// its API.

#include <string>

#include "engine/resource.hpp"
#include "resources/node/cluster.hpp"

namespace slipway::node {

/// The cluster's CAs and tokens are in state.
class Secrets final : public engine::Resource {
 public:
  Secrets(Cluster& cluster, int service_account_bits);

  engine::Observation observe() override { return {}; }
  engine::Observation survey() override { return {}; }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  Cluster& cluster_;
  int service_account_bits_;
};

/// etcd has been started. A node checks only its own disk before starting one, so the right to do
/// so is bound to one VM's UUID, in state, before the call, and never moves.
class EtcdBootstrap final : public engine::Resource {
 public:
  /// `node` is bound if none is yet.
  EtcdBootstrap(Cluster& cluster, std::string node);

  engine::Observation observe() override { return {}; }
  engine::Observation survey() override { return {}; }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  [[nodiscard]] bool etcd_runs_anywhere() const;

  Cluster& cluster_;
  std::string node_;
  bool has_called_ = false;
};

/// The Kubernetes API is ready at the address that nodes and kubeconfigs use.
class ApiReady final : public engine::Resource {
 public:
  ApiReady(Cluster& cluster, std::string url);

  engine::Observation observe() override { return {}; }
  engine::Observation survey() override { return {}; }
  [[nodiscard]] engine::Diff diff() const override { return {}; }
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  Cluster& cluster_;
  std::string url_;
};

}  // namespace slipway::node
