#include "engine/graph.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace slipway::engine {

std::string StepAddress::str() const {
  return fmt::format("{}/{}/{}{}", thing.cluster, thing.kind, thing.name,
                     step.empty() ? "" : " (" + step + ")");
}

std::vector<std::size_t> find_cycle(const Dependencies& dependencies) {
  std::vector<std::size_t> followed(dependencies.size());
  std::vector<bool> is_on_path(dependencies.size());
  for (std::size_t start = 0; start < dependencies.size(); ++start) {
    std::vector<std::size_t> path{start};
    while (!path.empty()) {
      const std::size_t step = path.back();
      is_on_path[step] = followed[step] < dependencies[step].size();
      if (!is_on_path[step]) {
        path.pop_back();
        continue;
      }
      const std::size_t earlier = dependencies[step][followed[step]++];
      if (is_on_path[earlier]) {
        path.erase(path.begin(), std::ranges::find(path, earlier));
        std::reverse(path.begin() + 1, path.end());
        return path;
      }
      path.push_back(earlier);
    }
  }
  return {};
}

void Graph::order(const Resource& earlier, const Resource& later) {
  acting_order_[index_of(later)].push_back(index_of(earlier));
}

std::size_t Graph::index_of(const Resource& resource) const { return indexes_.at(&resource); }

const StepAddress& Graph::address_of(const Resource& resource) const {
  return addresses_[index_of(resource)];
}

Diff Graph::faults() const {
  Diff found;
  for (const StepAddress& address : addresses_) {
    if (address.repeat != 1) continue;
    found.warnings.push_back(fmt::format(
        "internal: several steps have the address {}; that does no harm, but please report it",
        address.str()));
  }
  if (const std::vector<std::size_t> cycle = find_cycle(acting_order_); !cycle.empty()) {
    std::string path;
    for (const std::size_t step : cycle) path += addresses_[step].str() + " -> ";
    found.refusals.emplace_back("internal error: steps wait for each other in a cycle: " + path +
                                    addresses_[cycle.front()].str(),
                                "please report this");
  }
  return found;
}

Resource& Graph::adopt(std::unique_ptr<Resource> resource, const std::string& step) {
  // A repeat is a builder's mistake, and numbering it keeps that from stopping anyone's run.
  addresses_.push_back({resource->address(), step, uses_[{resource->address(), step}]++});
  indexes_[resource.get()] = resources_.size();
  acting_order_.emplace_back();
  ranks_.push_back(0);
  return *resources_.emplace_back(std::move(resource));
}

}  // namespace slipway::engine
