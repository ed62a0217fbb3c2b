#include "compose/new_addresses.hpp"

#include <algorithm>

#include "autoscaler/upkeep/allotment.hpp"
#include "fleet/cluster_api.hpp"
#include "fleet/component_resolve.hpp"
#include "fleet/ranges.hpp"

namespace slipway::compose {
namespace {

using fleet::IpRanges;
using Use = NewRange::Use;

IpRanges node_ranges(const fleet::Cluster& spec) {
  const bool are_all_pinned = !spec.autoscaler && std::ranges::all_of(spec.nodes, [](auto& node) {
    return node.address.has_value();
  });
  return spec.network.addressing == fleet::Addressing::dhcp || are_all_pinned ? IpRanges()
                                                                              : spec.network.nodes;
}

IpRanges load_balancer_ranges(const fleet::Cluster& spec) {
  return find_provider(spec, "address-pool") != nullptr ? spec.network.load_balancers : IpRanges();
}

/// A cluster that runs without this record has what the file gives it.
IpRanges held_ranges(const Roster& roster, const std::string& key, const IpRanges& in_file) {
  const node::ClusterState& state = roster.cluster.state();
  if (state.get({"ranges"}).is_null()) return state.get({"fixed"}).is_null() ? IpRanges() : in_file;
  IpRanges held;
  for (const std::string& text : state.get({"ranges", key}).to_strings())
    held.push_back(IpRange::parse(text).value());
  return held;
}

IpRanges minus(IpRanges ranges, const IpRanges& cuts) {
  for (const IpRange& cut : cuts) ranges = fleet::without(ranges, cut);
  return ranges;
}

class RangeList {
 public:
  explicit RangeList(const Roster& roster)
      : roster_(roster), spec_(roster.spec), state_(roster.cluster.state()) {}

  std::vector<NewRange> build() {
    const Ipv4 vip = spec_.network.vip;
    if (state_.get({"init"}).is_null()) add({{vip, vip}}, Use::single, "the VIP of ", "vip");
    add_fixed_nodes();
    add_later_nodes();
    add_load_balancers();
    return std::move(ranges_);
  }

 private:
  void add(const IpRanges& ranges, Use use, const std::string& what, const std::string& key) {
    for (const IpRange& range : ranges)
      ranges_.push_back({range, use, what + spec_.name, key, spec_.network.subnet});
  }

  void add_fixed_nodes() {
    for (const PlannedNode& planned : roster_.planned_nodes) {
      if (!planned.vm || !planned.needs_new_vm()) continue;
      const auto address = planned.final_record().address();
      if (!address || (!planned.vm->is_gone() && address == planned.vm->record().address()))
        continue;
      ranges_.push_back(
          {{*address, *address}, Use::single, planned.node->name, "", spec_.network.subnet});
    }
  }

  void add_later_nodes() {
    const IpRanges held = held_ranges(roster_, "nodes", node_ranges(spec_));
    add(minus(node_ranges(spec_), held), Use::reserve, "the nodes of ", "nodes");
    if (uses_cluster_api(spec_))
      add(minus(cluster_api_addresses(spec_), held), Use::pool, "the machines of ", "nodes");
    auto before = autoscaler::Allotment::from_value(
        state_.document().get({autoscaler::state_key, "allotment"}));
    for (const auto& [subnet, addresses] : autoscaler::held_allotment(state_).addresses) {
      for (const Ipv4 address : addresses) {
        if (std::ranges::count(before.addresses[subnet], address) > 0) continue;
        ranges_.push_back(
            {{address, address}, Use::pool, "an on-demand node of " + spec_.name, "", subnet});
      }
    }
  }

  void add_load_balancers() {
    const fleet::Component* announcer = find_provider(spec_, "address-pool");
    if (announcer == nullptr) return;
    const fleet::ClusterLock runs = fleet::cluster_lock_from(state_.get({"runs"}));
    const IpRanges& wanted = spec_.network.load_balancers;
    const IpRanges held = held_ranges(roster_, "loadBalancers",
                                      runs.charts.contains(announcer->name) ? wanted : IpRanges());
    add(minus(wanted, held), Use::pool, "the load balancers of ", "loadBalancers");
    for (const fleet::Component& component : spec_.components) {
      for (const fleet::Expose& expose : component.expose) {
        const auto has_it = [&](const auto& pin) { return pin.second == expose.address; };
        if (!expose.address || std::ranges::any_of(runs.load_balancers, has_it)) continue;
        add({{*expose.address, *expose.address}}, Use::single, component.name + " in ", "");
      }
    }
  }

  const Roster& roster_;
  const fleet::Cluster& spec_;
  const node::ClusterState& state_;
  std::vector<NewRange> ranges_;
};

}  // namespace

std::vector<NewRange> new_ranges(const Roster& roster) { return RangeList(roster).build(); }

void record_ranges(const Roster& roster) {
  Value record = Value::map();
  for (const IpRange& range : node_ranges(roster.spec)) record.at("nodes").push(range.str());
  for (const IpRange& range : load_balancer_ranges(roster.spec))
    record.at("loadBalancers").push(range.str());
  roster.cluster.state().edit([&](Value& data) { data.set("ranges", record); });
}

}  // namespace slipway::compose
