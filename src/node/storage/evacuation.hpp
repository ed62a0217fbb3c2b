#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "node/storage/ceph_evacuation.hpp"
#include "node/storage/longhorn.hpp"

namespace slipway::node {

/// Has Longhorn and Ceph move their data off disks that are about to be deleted, and forget those
/// afterwards. State remembers each request, so that it can be taken back.
class Evacuation {
 public:
  Evacuation(LiveCluster& cluster, const machine::Machine& machine);

  // Each gives the wait for data to move, or nullopt once the disks can go.
  std::optional<engine::Waiting> clear_disks(const std::vector<std::string>& disks);
  /// With a successor on its way there may be no other place for the data, so it is enough that all
  /// of it has a healthy copy elsewhere.
  std::optional<engine::Waiting> clear_node(bool has_successor);
  /// From the first request, in any run, until conclude().
  [[nodiscard]] bool is_under_way() const;

  /// For a node that stays: the disks that it no longer has are forgotten, and the others are used
  /// again.
  std::optional<engine::Waiting> conclude(const fleet::MachineSettings& wanted);
  /// For a node whose VM has gone. Returns what is in the way, or nullopt once both have let go.
  std::optional<std::string> forget_node(bool has_successor);

 private:
  LiveCluster& cluster_;
  std::string node_;
  LonghornEvacuation longhorn_;
  CephEvacuation ceph_;
};

/// Why Longhorn or Ceph is short of redundancy, if the cluster has either and it is.
std::optional<std::string> storage_problem(LiveCluster& cluster);
/// Rook reports Ceph's health once a minute, so the report that it has now is to count as stale.
void note_disturbance_over(LiveCluster& cluster);

}  // namespace slipway::node
