#include "node/roll_order.hpp"

#include <algorithm>
#include <numeric>

namespace slipway::node {

std::vector<std::pair<std::size_t, std::size_t>> roll_order(const std::vector<Rolled>& nodes) {
  std::vector<std::size_t> queue(nodes.size());
  std::iota(queue.begin(), queue.end(), 0);
  std::ranges::stable_sort(queue, {}, [&](std::size_t node) { return nodes[node].turn; });

  std::vector<std::pair<std::size_t, std::size_t>> edges;
  // The last nodes of the group before, one for each of its lanes.
  std::vector<std::size_t> ends;
  for (std::size_t start = 0; start < queue.size();) {
    const Rolled& first = nodes[queue[start]];
    const std::size_t lanes = first.turn == Turn::worker ? first.max_unavailable : 1;
    std::size_t next = start;
    std::vector<std::size_t> own_ends;
    for (; next < queue.size() && nodes[queue[next]].turn == first.turn &&
           nodes[queue[next]].pool == first.pool;
         ++next) {
      if (own_ends.size() < lanes) {
        for (const std::size_t end : ends) edges.emplace_back(end, queue[next]);
        own_ends.push_back(queue[next]);
      } else {
        std::size_t& end = own_ends[(next - start) % lanes];
        edges.emplace_back(std::exchange(end, queue[next]), queue[next]);
      }
    }
    ends = std::move(own_ends);
    start = next;
  }
  return edges;
}

}  // namespace slipway::node
