#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "resources/node/ceph_evacuation.hpp"
#include "resources/node/longhorn.hpp"

namespace slipway::node {

/// Has Longhorn and Ceph move their data off disks that are about to be deleted, and forget those
/// afterwards. State remembers each request, so that it can be taken back.
class Evacuation {
 public:
  Evacuation(Cluster& cluster, const vm::Vm& vm);

  // Each gives the wait for data to move, or nullopt once the disks can go.
  /// `slots` are those that a change of the VM deletes, such as "scsi1".
  std::optional<engine::Waiting> clear_disks(const std::vector<std::string>& slots);
  /// With a successor on its way there may be no other place for the data, so it is enough that all
  /// of it has a healthy copy elsewhere.
  std::optional<engine::Waiting> clear_node(bool has_successor);
  /// From the first request, in any run, until conclude().
  [[nodiscard]] bool is_under_way() const;

  /// For a node that stays: the disks that it no longer has are forgotten, and the others are used
  /// again.
  std::optional<engine::Waiting> conclude(const fleet::Machine& machine);
  /// For a node whose VM has gone. Returns what is in the way, or nullopt once both have let go.
  std::optional<std::string> forget_node(bool has_successor);

 private:
  Cluster& cluster_;
  const vm::Vm& vm_;
  LonghornEvacuation longhorn_;
  CephEvacuation ceph_;
};

}  // namespace slipway::node
