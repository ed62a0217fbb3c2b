#include "node/storage/evacuation.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "node/storage/rook.hpp"

namespace slipway::node {

using engine::Waiting;

Evacuation::Evacuation(LiveCluster& cluster, const machine::Machine& machine)
    : cluster_(cluster),
      node_(machine.identity().node),
      longhorn_(cluster, node_),
      ceph_(cluster, machine) {}

std::optional<Waiting> Evacuation::clear_disks(const std::vector<std::string>& disks) {
  if (auto waiting = longhorn_.clear_disks(disks)) return waiting;
  return ceph_.clear_disks(disks);
}

std::optional<Waiting> Evacuation::clear_node(bool has_successor) {
  if (auto waiting = longhorn_.clear_node(has_successor)) return waiting;
  return ceph_.clear_node(has_successor);
}

bool Evacuation::is_under_way() const { return cluster_.state().node(node_).is_being_evacuated(); }

std::optional<Waiting> Evacuation::conclude(const fleet::MachineSettings& wanted) {
  std::set<std::string> kept;
  for (const fleet::DataDisk& disk : wanted.disks) kept.insert(disk.name);
  if (auto waiting = longhorn_.conclude(kept)) return waiting;
  return ceph_.conclude(kept);
}

std::optional<std::string> Evacuation::forget_node(bool has_successor) {
  // Neither waits for the other, as one may never let go.
  auto in_ceph = ceph_.forget_node();
  auto in_longhorn = longhorn_.forget_node(has_successor);
  return in_ceph ? in_ceph : in_longhorn;
}

void note_disturbance_over(LiveCluster& cluster) {
  std::map<std::string, std::string> checked;
  for (const Value& ceph : ceph_clusters(cluster)) {
    const Value& time = ceph["status"]["ceph"]["lastChecked"];
    if (!time.is_null()) checked[ceph["metadata"]["uid"].text()] = time.text();
  }
  cluster.state().edit([&](auto& it) { it.ceph_checked = checked; });
}

std::optional<std::string> storage_problem(LiveCluster& cluster) {
  for (const Value& volume : cluster.kube().list("/apis/longhorn.io/v1beta2/volumes")) {
    if (volume["status"]["robustness"].text() != "degraded") continue;
    return fmt::format("Longhorn volume {} is degraded", volume["metadata"]["name"].text());
  }
  for (const Value& ceph : ceph_clusters(cluster)) {
    const Value& status = ceph["status"]["ceph"];
    const std::string stale = cluster.state().read().ceph_checked[ceph["metadata"]["uid"].text()];
    if (!stale.empty() && status["lastChecked"].text() == stale) {
      return "Rook has not looked at Ceph since the last node was changed";
    }
    if (status["health"].text() == "HEALTH_ERR") return "Ceph reports HEALTH_ERR";
    // Other warnings, such as an old crash report, say nothing of redundancy.
    for (const Value::Entry& check : status["details"].entries()) {
      if (is_one_of(check.key,
                    {"OSD_DOWN", "OSD_HOST_DOWN", "MON_DOWN", "PG_DEGRADED", "PG_AVAILABILITY"})) {
        return "Ceph reports " + printable(check.value["message"].text());
      }
    }
  }
  return std::nullopt;
}

}  // namespace slipway::node
