#pragma once

#include <string>

#include "commands/operation.hpp"
#include "delivery/graph/delivery.hpp"

namespace slipway::commands {

/// Removes a component that stays in its cluster after leaving the file. The cluster's state must
/// be open, with its lease.
class Uninstallation final : public Operation {
 public:
  Uninstallation(Workspace& workspace, std::string cluster, std::string component)
      : Operation(workspace),
        cluster_(std::move(cluster)),
        component_(std::move(component)),
        delivery_(workspace, graph_) {}

  void plan() override;
  engine::Report carry_out(const engine::EventSink& sink) override;

 private:
  void check_may_go();

  std::string cluster_;
  std::string component_;
  delivery::Delivery delivery_;
};

}  // namespace slipway::commands
