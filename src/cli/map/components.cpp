// Each cluster's components in waves: one starts when all that it needs, further left, is ready.

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "cli/map/sections.hpp"
#include "gitops/platform.hpp"

namespace slipway::map {
namespace {

Html draw_unit(const gitops::Unit& unit) {
  const bool is_direct = unit.bootstrap || unit.deliverer == gitops::Deliverer::slipway;
  const bool is_from_hub = !is_direct && unit.deliverer == gitops::Deliverer::hub;
  const std::string look = is_from_hub ? "chip hub" : "chip";
  return span({is_direct ? "chip direct" : look, "",
               unit.depends_on.empty() ? "" : "after " + join(unit.depends_on, ", ")},
              unit.name);
}

Html draw_waves(const gitops::Platform& platform) {
  // How many workloads, one after another, must be ready before a unit is.
  std::map<std::string, int> depths;
  std::map<int, Html> waves;
  int bootstrapped = 0;
  for (const gitops::Unit& unit : platform.units) {
    int depth = bootstrapped;
    for (const std::string& earlier : unit.depends_on) depth = std::max(depth, depths[earlier]);
    if (unit.part == gitops::Part::workload) waves[depth++] += draw_unit(unit);
    depths[unit.name] = depth;
    if (unit.bootstrap) bootstrapped = depth;
  }
  Html all;
  for (const auto& [depth, chips] : waves) all += box({"wave"}, box({"chips"}, chips));
  return all;
}

}  // namespace

Html draw_components(const Subject& subject) {
  // Clusters that are alike share a line.
  std::vector<std::pair<Html, std::vector<std::string>>> lines;
  for (const fleet::Cluster& cluster : subject.clusters) {
    const Html waves = draw_waves(gitops::platform_of(subject.fleet, cluster));
    if (waves.empty()) continue;
    const auto same = std::ranges::find(lines, waves.markup(),
                                        [](const auto& line) { return line.first.markup(); });
    (same != lines.end() ? *same : lines.emplace_back(waves, std::vector<std::string>()))
        .second.push_back(cluster.name);
  }
  if (lines.empty()) return {};
  Html all;
  for (const auto& [waves, clusters] : lines) {
    Html names;
    for (const std::string& name : clusters) names += span({"name", subject.colour_of(name)}, name);
    all += box({"order", subject.colour_of(clusters.front())},
               box({"row"}, names) + box({"waves"}, waves));
  }
  return box({"card"}, all) + box({"soft note"},
                                  "Solid outline: slipway installs it. Dashed: the hub delivers "
                                  "it. No outline: the cluster's own engine does.");
}

}  // namespace slipway::map
