#include "engine/graph.hpp"

namespace slipway::engine {

void Graph::order(const Resource& earlier, const Resource& later) {
  acting_order_[index_of(later)].push_back(index_of(earlier));
}

std::size_t Graph::index_of(const Resource& resource) const { return indexes_.at(&resource); }

Resource& Graph::adopt(std::unique_ptr<Resource> resource) {
  indexes_[resource.get()] = resources_.size();
  acting_order_.emplace_back();
  ranks_.push_back(0);
  return *resources_.emplace_back(std::move(resource));
}

}  // namespace slipway::engine
