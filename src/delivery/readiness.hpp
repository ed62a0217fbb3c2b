// Readiness is judged by workloads, since a controller's conditions can stay stale.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "delivery/target.hpp"
#include "gitops/unit.hpp"

namespace slipway::delivery {

/// With the pod's own reason where there is one; nullopt when it is ready.
std::optional<std::string> why_not_ready(kube::Client& kube, const gitops::Probe& probe);
std::optional<std::string> why_not_ready(const Target& target, const gitops::Unit& unit);
/// For a Deployment, DaemonSet or StatefulSet as the API has it, with its `kind`.
std::optional<std::string> why_not_rolled_out(kube::Client& kube, const Value& workload);
/// The workloads that slipway or an engine has marked as the unit's.
std::vector<Value> workloads_of(const Target& target, const gitops::Unit& unit);

engine::Waiting waiting_for_readiness(std::string seen, Duration timeout);

/// Changes nothing, and is done once the probes pass.
class Readiness final : public engine::Step {
 public:
  Readiness(engine::Address address, const Target& target, gitops::Unit unit);
  Readiness(engine::Address address, const Target& target, std::vector<gitops::Probe> probes,
            Duration timeout);

  [[nodiscard]] engine::Diff diff() const override { return {}; }
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  const Target& target_;
  gitops::Unit unit_;
};

}  // namespace slipway::delivery
