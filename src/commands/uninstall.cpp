#include "commands/uninstall.hpp"

#include <utility>

#include <fmt/core.h>

#include "base/text.hpp"
#include "catalog/catalog.hpp"
#include "delivery/graph/staying.hpp"
#include "delivery/uninstall.hpp"
#include "fleet/load/lock_format.hpp"
#include "platform/resolve.hpp"
#include "preflight/state_age.hpp"
#include "workspace/lock_file.hpp"

namespace slipway::commands {

void Uninstallation::plan() {
  check_may_go();
  summary_.append(preflight::check_state_is_current(
      workspace_, node::survey_rosters(workspace_, {cluster_}).front()));
  if (!summary_.refusals.empty()) return;
  const std::vector<delivery::LiveRoot> roots = delivery_.roots_of(cluster_);
  const fleet::Fleet& fleet = workspace_.fleet();
  const gitops::Platform platform = gitops::platform_of(fleet, *fleet.find_cluster(cluster_));
  const engine::Resource* needed = nullptr;
  for (const gitops::Unit& unit : platform.staying) {
    if (unit.component != component_) continue;
    const auto& step = graph_.add<delivery::Uninstall>(
        workspace_.cluster(cluster_).state().document(), delivery_.target(cluster_), roots, unit);
    if (needed != nullptr) graph_.order(step, *needed);
    needed = &step;
  }
  plan_ = engine::make_plan(graph_, workspace_.execution());
  summary_.append(plan_.total);
  // Each says what could not be seen, and nothing is uninstalled blind.
  summary_.append(delivery_.unseen());
  for (const std::string& warning : std::exchange(summary_.warnings, {})) {
    summary_.refusals.emplace_back(warning, "run the command again once it answers");
  }
}

void Uninstallation::check_may_go() {
  if (!is_one_of(component_, catalog::providers_of(platform::cluster_api_group))) return;
  for (const std::string& name : workspace_.cluster_names()) {
    if (workspace_.fleet().find_cluster(name) != nullptr ||
        workspace_.cluster(name).state().read().cluster_api.manager != cluster_) {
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
  delivery::forget_kept(state, component_);
  workspace_.fill_lock_from_state();
  workspace::write_lock(workspace_.fleet(), fleet::updated_lock(workspace_.fleet()));
  return report;
}

}  // namespace slipway::commands
