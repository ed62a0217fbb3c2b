#include "cli/map/map.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/map/sections.hpp"

namespace slipway::map {
namespace {

Html draw_heading(const Subject& subject) {
  std::size_t nodes = 0;
  std::size_t cores = 0;
  Bytes memory = 0;
  for (const fleet::Cluster& cluster : subject.clusters) {
    for (const fleet::Node& node : cluster.nodes) {
      ++nodes;
      cores += static_cast<std::size_t>(node.machine.cores);
      memory += node.machine.memory;
    }
  }
  const std::string totals =
      fmt::format("{}, {}, {}, {}", counted(subject.clusters.size(), "cluster"),
                  counted(nodes, "node"), counted(cores, "core"), describe_size(memory));
  const Html source = subject.live
                          ? span({"soft good"}, "Live at " + format_time(subject.live->time))
                          : span({"soft"}, "From the fleet file alone");
  return box(
      {"row spread"},
      box({"row"}, Html::element("h1", {}, subject.fleet.name) + span({"soft"}, totals)) + source);
}

}  // namespace

std::string Subject::colour_of(const std::string& cluster) const {
  // Neighbours are far apart, and none is the red of faults.
  constexpr std::array hues = {215, 160, 275, 32, 190, 315, 95, 245, 52, 135};
  const auto found = std::ranges::find(fleet.clusters, cluster, &fleet::Cluster::name);
  const auto index = static_cast<std::size_t>(found - fleet.clusters.begin());
  return fmt::format("--h:{};", hues.at(index % hues.size()));
}

Html bar_part(Attributes attributes, double start, double length, double whole) {
  attributes.style +=
      fmt::format("left:{:.2f}%;width:{:.2f}%", 100 * start / whole, 100 * length / whole);
  return span(attributes);
}

std::string draw(const fleet::Fleet& fleet, const std::vector<std::string>& clusters,
                 const std::optional<Live>& live) {
  Subject subject{fleet, fleet.clusters, live};
  std::erase_if(subject.clusters,
                [&](const fleet::Cluster& each) { return !is_one_of(each.name, clusters); });
  Html body = draw_heading(subject);
  const auto add = [&](const char* title, const Html& content) {
    if (!content.empty())
      body += Html::element("section", {}, Html::element("h2", {}, title) + content);
  };
  add("Clusters", draw_clusters(subject));
  add("Hosts", draw_hosts(subject));
  add("Subnets", draw_subnets(subject));
  add("Components, in the order they start", draw_components(subject));
  return page(fleet.name + " - slipway", body);
}

}  // namespace slipway::map
