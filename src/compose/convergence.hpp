#pragma once

#include <list>
#include <string>
#include <vector>

#include "compose/cluster_api.hpp"
#include "compose/cluster_graph.hpp"
#include "compose/delivery.hpp"
#include "compose/operation.hpp"
#include "compose/scaling.hpp"
#include "resources/site/site.hpp"

namespace slipway::compose {

struct Check {
  std::string subject;
  engine::Diff findings;
};

struct ConvergenceOptions {
  Requests requests = {};
  /// Check everything, whether or not a change needs it.
  bool is_thorough = false;
  DeliveryOptions delivery = {};
  /// k3s nodes are not replaced for first-boot settings that they can do without.
  bool keeps_nodes = false;
};

/// Makes clusters what the fleet file says: `doctor`, `plan` and `apply` are this, stopped at
/// different points. The workspace's state must be open.
class Convergence final : public Operation {
 public:
  /// Runs the checks.
  Convergence(Workspace& workspace, const std::vector<std::string>& clusters,
              ConvergenceOptions options);

  /// A check is left out when an earlier refusal would make it misleading.
  [[nodiscard]] const std::vector<Check>& checks() const { return checks_; }
  /// Fills the summary, unless a check has refused.
  void plan();
  engine::Report carry_out(const engine::EventSink& sink) override;

 private:
  void run_checks();
  bool check(const std::string& subject, const std::function<engine::Diff()>& look);
  [[nodiscard]] std::vector<vm::Spec> specs(bool only_changing) const;
  site::Stages add_site(const ClusterGraph& cluster);
  void warn_of_the_unseen();
  void record_intent(const Roster& roster);

  ConvergenceOptions options_;
  vm::Allocator allocator_;
  Images images_;
  Delivery delivery_;
  Scaling scaling_{workspace_, graph_, summary_};
  ClusterApi cluster_api_{delivery_, options_.delivery};
  std::list<Roster> rosters_;
  std::list<ClusterGraph> clusters_;
  std::list<site::Context> site_contexts_;
  std::vector<Check> checks_;
};

}  // namespace slipway::compose
