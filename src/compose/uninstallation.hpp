#pragma once

#include <string>

#include "compose/delivery.hpp"
#include "compose/operation.hpp"

namespace slipway::compose {

/// Removes a component that stays in its cluster after leaving the file. The cluster's state must
/// be open, with its lease.
class Uninstallation final : public Operation {
 public:
  Uninstallation(Workspace& workspace, std::string cluster, std::string component);

  engine::Report carry_out(const engine::EventSink& sink) override;

 private:
  void check_may_go();

  std::string cluster_;
  std::string component_;
  Delivery delivery_;
};

}  // namespace slipway::compose
