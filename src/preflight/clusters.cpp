#include <algorithm>

#include <fmt/core.h>

#include "preflight/checks.hpp"

namespace slipway::preflight {

engine::Diff check_fixed_settings(const node::Roster& roster) {
  const bool has_vms = std::ranges::any_of(
      roster.planned_nodes,
      [](const node::PlannedNode& planned) { return planned.vm && !planned.vm->is_gone(); });
  if (!has_vms && !roster.cluster.state().is_initialised()) return {};
  const auto fixed = roster.cluster.state().read().fixed;
  const Value before = fixed ? fixed->to_value() : Value();
  const Value now = node::FixedSettings::of(roster.spec).to_value();
  engine::Diff findings;
  for (const auto& [key, value, mark] : before.entries()) {
    // The endpoint is the VIP unless stated, and one mistake deserves one error.
    if (now[key] == value || (key == "network.endpoint" && value == before["network.vip"] &&
                              now[key] == now["network.vip"])) {
      continue;
    }
    findings.refusals.emplace_back(
        fmt::format("cluster {} cannot change its {} from {} to {}", roster.spec.name, key,
                    value.text(), now[key].text()),
        "change it back, or make a new cluster and move the workloads");
  }
  return findings;
}

}  // namespace slipway::preflight
