#include "compose/uninstallation.hpp"

#include <utility>

#include <fmt/core.h>

#include "compose/lock_file.hpp"
#include "compose/state_age.hpp"
#include "compose/staying.hpp"
#include "resources/capi/manager.hpp"
#include "resources/kube/uninstall.hpp"

namespace slipway::compose {

Uninstallation::Uninstallation(Workspace& workspace, std::string cluster, std::string component)
    : Operation(workspace),
      cluster_(std::move(cluster)),
      component_(std::move(component)),
      delivery_(workspace, graph_) {
  check_may_go();
  summary_.append(check_state_is_current(workspace, survey_rosters(workspace, {cluster_}).front()));
  if (!summary_.refusals.empty()) return;
  const std::vector<delivery::LiveRoot> roots = delivery_.roots_of(cluster_);
  const fleet::Fleet& fleet = workspace.fleet();
  const gitops::Platform platform = gitops::platform_of(fleet, *fleet.find_cluster(cluster_));
  const engine::Resource* needed = nullptr;
  for (const gitops::Unit& unit : platform.staying) {
    if (unit.component != component_) continue;
    const auto& step = graph_.add<delivery::Uninstall>(
        workspace.cluster(cluster_).state().document(), delivery_.target(cluster_), roots, unit);
    if (needed != nullptr) graph_.order(step, *needed);
    needed = &step;
  }
  plan_ = engine::make_plan(graph_, workspace.execution());
  summary_.append(plan_.total);
  // Each says what could not be seen, and nothing is uninstalled blind.
  summary_.append(delivery_.unseen());
  for (const std::string& warning : std::exchange(summary_.warnings, {})) {
    summary_.refusals.emplace_back(warning, "run the command again once it answers");
  }
}

void Uninstallation::check_may_go() {
  if (component_ != "capi-operator") return;
  for (const std::string& name : workspace_.cluster_names()) {
    if (workspace_.fleet().find_cluster(name) != nullptr ||
        workspace_.cluster(name).state().get({capi::state_key, "manager"}).text() != cluster_) {
      continue;
    }
    summary_.refusals.emplace_back(
        fmt::format("the machines of cluster {} still need {}", name, component_),
        fmt::format("run `slipway destroy -c {}` first", name));
  }
}

engine::Report Uninstallation::carry_out(const engine::EventSink& sink) {
  node::ClusterState& state = workspace_.cluster(cluster_).state();
  state.begin();
  engine::Report report = engine::apply(graph_, plan_, workspace_.execution(), sink);
  if (!report.succeeded()) return report;
  forget_kept(state, component_);
  workspace_.fill_lock_from_state();
  write_lock(workspace_.fleet(), fleet::updated_lock(workspace_.fleet()));
  return report;
}

}  // namespace slipway::compose
