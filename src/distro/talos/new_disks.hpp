#pragma once

#include <optional>
#include <string>
#include <vector>

#include "distro/talos/guest.hpp"

namespace slipway::talos {

/// Notes in state which of a working node's Longhorn disks are new, as nothing shows that once they
/// exist. False if none is.
bool note_new_longhorn_disks(TalosGuest& guest);

/// A working node's new Longhorn disks are mounted and known to Longhorn. This comes before any
/// roll, so that replicas which must leave another disk have somewhere to go.
class NewLonghornDisks final : public engine::Resource {
 public:
  explicit NewLonghornDisks(TalosGuest& guest);

  engine::Observation observe() override { return guest_.observe(); }
  engine::Observation survey() override { return {}; }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  [[nodiscard]] std::vector<std::string> pending() const;
  /// Why they are not mounted yet.
  std::optional<std::string> mount();

  TalosGuest& guest_;
};

}  // namespace slipway::talos
