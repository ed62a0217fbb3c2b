#pragma once

// Rook never removes an OSD by itself. One is marked out while it still runs, so that Ceph moves
// its data with no copy missing. It is purged only once its disk has gone, or Rook would find it
// there and start it again.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/outcome.hpp"
#include "machine/machine.hpp"
#include "node/storage/rook.hpp"

namespace slipway::node {

/// Ceph's part of an Evacuation. `nodes.<name>.osds` in state has each OSD that is on its way out,
/// by UUID, as {id, namespace, host} and, if only that goes, its `disk`.
class CephEvacuation {
 public:
  CephEvacuation(LiveCluster& cluster, const machine::Machine& machine)
      : cluster_(cluster),
        machine_(machine),
        node_(machine.identity().node),
        toolbox_(cluster, node_) {}

  std::optional<engine::Waiting> clear_disks(const std::vector<std::string>& disks);
  std::optional<engine::Waiting> clear_node(bool has_successor);
  std::optional<engine::Waiting> conclude(const std::set<std::string>& kept_disks);
  std::optional<std::string> forget_node();

 private:
  [[nodiscard]] Value leaving() const { return cluster_.state().node(node_).osds; }
  void remember(const Osd& osd, const std::string& disk = {});
  void forget(const std::string& uuid);
  std::optional<engine::Waiting> find_osd_on(const std::string& disk);
  std::optional<engine::Waiting> take_out();
  // Each gives what is in the way, or nullopt once the entry has gone from state.
  std::optional<std::string> take_back(const std::string& uuid, const Value& entry);
  std::optional<std::string> purge(const std::string& uuid, const Value& entry);

  LiveCluster& cluster_;
  const machine::Machine& machine_;
  std::string node_;
  Toolbox toolbox_;
  /// The entry of the last OSD that this run purged for a node that has gone.
  Value last_purged_;
};

}  // namespace slipway::node
