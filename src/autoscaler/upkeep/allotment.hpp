#pragma once

// The VMIDs and addresses that a cluster holds for its on-demand nodes. What it holds may be more
// than the provider is offered: a node keeps what it has when a maximum or a range changes.

#include <functional>
#include <set>

#include "autoscaler/record.hpp"
#include "autoscaler/settings.hpp"

namespace slipway::autoscaler {

Allotment held_allotment(const node::ClusterState& state);

/// What is not to be had.
struct Taken {
  std::set<int> vmids;
  std::set<Ipv4> addresses;

  void add(const vm::VmRecord& record);
  void add(const Allotment& allotment);
};

/// Keeps what it can of `held`, and takes the rest from the top of each range, as fixed nodes take
/// from the bottom. `taken` leaves out what `held` has, unless something else now has it too.
/// Throws when a range runs out.
Allotment choose_allotment(const fleet::Fleet& fleet, const fleet::Cluster& cluster,
                           const std::string& cluster_id, const Allotment& held, const Taken& taken,
                           const std::function<bool(int)>& is_vmid_free);

Allotment joined(const Allotment& one, const Allotment& other);
/// The part of `held` that the record's instances have.
Allotment in_use(const Record& record, const Allotment& held);

}  // namespace slipway::autoscaler
