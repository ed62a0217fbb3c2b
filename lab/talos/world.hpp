#pragma once

// Private to this library: what all nodes share.

#include <list>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "lab/talos/etcd.hpp"
#include "lab/talos/nodes.hpp"
#include "lab/talos/timings.hpp"

namespace slipway::lab::talos {

class Node;

struct World {
  Network& network;
  kube::Backend& kubernetes;
  const Clock& clock;
  Pace pace;
  Surroundings surroundings;

  Faults faults = {};
  Trust trust = {};
  /// Oldest first.
  std::map<Network::Port, Node*> nodes = {};
  /// Those that have been a control plane since they were powered on.
  std::map<Network::Port, Node*> control_planes = {};
  /// Oldest first. Each lasts while a disk holds its data.
  std::list<Etcd> etcds = {};
  int etcds_made = 0;
  /// By Talos CA, oldest first.
  std::list<std::pair<std::string, ClusterRecord>> records = {};
  /// Signs the certificates of maintenance mode, and is told to nobody.
  std::optional<pki::Identity> throwaway_ca = {};

  /// On the scale of Clock::elapsed(), which it trails while steps are caught up with.
  Duration now = {};
  std::set<Duration> deadlines = {};
  /// Something happened that a step of any node may have been waiting for.
  bool has_changed = false;
  /// Something happened that no node at rest waits for, as when a worker boots.
  bool has_work = false;

  /// What nodes at rest last saw of all that changes without telling them.
  Faults seen_faults = {};
  int seen_network = 0;
  Duration woken_at = {};

  /// Starts the timer if need be. Once its time is up, resets it and returns true.
  bool has_waited(Timer& timer, Duration duration);
  bool has_waited(Timer& timer, const Timing& timing) { return has_waited(timer, timing.at(pace)); }

  /// The live node that answers there: to another node, or to the operator if `from` is null.
  [[nodiscard]] Node* reach(const Node* from, Ipv4 address) const;
  [[nodiscard]] Etcd* find_etcd(int id);
};

}  // namespace slipway::lab::talos
