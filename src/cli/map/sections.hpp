#pragma once

#include <string>
#include <vector>

#include "cli/map/html.hpp"
#include "cli/map/map.hpp"

namespace slipway::map {

struct Subject {
  const fleet::Fleet& fleet;
  /// Those to draw.
  std::vector<fleet::Cluster> clusters;
  const std::optional<Live>& live;

  /// The style that gives an element this cluster's colour.
  [[nodiscard]] std::string colour_of(const std::string& cluster) const;
};

/// A part of a bar, from `start` for `length`, both out of `whole`.
Html bar_part(Attributes attributes, double start, double length, double whole);

Html draw_clusters(const Subject& subject);
Html draw_hosts(const Subject& subject);
Html draw_subnets(const Subject& subject);
/// Empty when no cluster has a component.
Html draw_components(const Subject& subject);

}  // namespace slipway::map
