#pragma once

#include <map>
#include <string>
#include <vector>

#include "capi/manager.hpp"
#include "engine/resource.hpp"

namespace slipway::capi {

/// New machines go into the Proxmox pool that their token is granted. The provider refuses any
/// change to a ProxmoxMachineTemplate, and one with a new name would have every machine replaced,
/// so this makes each again under the name that it has.
class PoolChange final : public engine::Resource {
 public:
  /// `wanted` is what machine_objects() gives.
  PoolChange(const Manager& manager, const std::vector<Value>& wanted);

  engine::Observation observe() override;
  engine::Observation survey() override { return observe(); }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  const Manager& manager_;
  /// By the template's name; "" for none.
  std::map<std::string, std::string> pools_;
  std::vector<Value> stale_;
};

}  // namespace slipway::capi
