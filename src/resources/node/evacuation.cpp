#include "resources/node/evacuation.hpp"

#include "base/text.hpp"

namespace slipway::node {

using engine::Waiting;

Evacuation::Evacuation(Cluster& cluster, const vm::Vm& vm)
    : cluster_(cluster), vm_(vm), longhorn_(cluster, vm.record().node), ceph_(cluster, vm) {}

std::optional<Waiting> Evacuation::clear_disks(const std::vector<std::string>& slots) {
  std::vector<std::string> disks;
  for (const auto& [name, disk] : vm_.record().disks) {
    if (is_one_of(disk.key(), slots)) disks.push_back(name);
  }
  if (auto waiting = longhorn_.clear_disks(disks)) return waiting;
  return ceph_.clear_disks(disks);
}

std::optional<Waiting> Evacuation::clear_node(bool has_successor) {
  if (auto waiting = longhorn_.clear_node(has_successor)) return waiting;
  return ceph_.clear_node(has_successor);
}

bool Evacuation::is_under_way() const {
  return cluster_.state().node(vm_.record().node).is_being_evacuated();
}

std::optional<Waiting> Evacuation::conclude(const fleet::Machine& machine) {
  std::set<std::string> kept;
  for (const fleet::DataDisk& disk : machine.disks) kept.insert(disk.name);
  if (auto waiting = longhorn_.conclude(kept)) return waiting;
  return ceph_.conclude(kept);
}

std::optional<std::string> Evacuation::forget_node(bool has_successor) {
  // Neither waits for the other, as one may never let go.
  auto in_ceph = ceph_.forget_node();
  auto in_longhorn = longhorn_.forget_node(has_successor);
  return in_ceph ? in_ceph : in_longhorn;
}

}  // namespace slipway::node
