#pragma once

#include <string>
#include <utility>
#include <vector>

namespace slipway::node {

/// From first to last.
enum class Turn {
  half_done,
  broken,
  worker_removal,
  control_plane_removal,
  control_plane,
  worker,
  last
};

/// A node that a run disturbs.
struct Rolled {
  Turn turn = Turn::worker;
  std::string pool;
  /// Its pool's, which counts only for workers that stay.
  std::size_t max_unavailable = 1;
};

/// Pairs of positions in `nodes`: the first must be done before the second begins. Within a turn
/// the order is kept, and two nodes overlap only if they are of one pool.
std::vector<std::pair<std::size_t, std::size_t>> roll_order(const std::vector<Rolled>& nodes);

}  // namespace slipway::node
