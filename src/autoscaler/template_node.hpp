#pragma once

#include <map>
#include <string>
#include <vector>

#include "autoscaler/settings.hpp"

namespace slipway::autoscaler {

/// What a pool's next Node will look like, so that an empty pool can be judged.
struct TemplateNode {
  std::string name;
  std::map<std::string, std::string> labels;
  std::vector<fleet::Taint> taints;
  /// Kubernetes quantities, by resource.
  std::map<std::string, std::string> capacity;
  std::map<std::string, std::string> allocatable;
};

/// Errs low: a node that turns out larger wastes a little, and one that turns out smaller is added
/// for a pod that it can never run.
TemplateNode template_node(const Settings& settings, const PoolSettings& pool);

}  // namespace slipway::autoscaler
