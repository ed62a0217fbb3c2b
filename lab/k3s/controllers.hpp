#pragma once

// Stand-ins for what ties a k3s cluster's API to its machines: k3s's own etcd controllers, kube-vip
// and system-upgrade-controller. They may run on another thread than the nodes, so the two meet
// only at a Board.

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "lab/kube/controller.hpp"

namespace slipway::lab::k3s {

struct Member {
  /// The node's name and a random ending.
  std::string name;
  Ipv4 address;
  bool is_learner = false;
  bool is_up = false;
};

struct Board {
  /// By node. Written by the nodes.
  std::map<std::string, Member> members;
  bool has_kube_proxy = true;

  // The rest is written by the controllers.

  /// Members' names.
  std::set<std::string> to_remove;
  /// Nodes that were deleted, which frees their names for a new password.
  std::set<std::string> deleted_nodes;
  /// Where a kube-vip runs that would work, with the address that it would hold.
  std::map<std::string, Ipv4> vip_candidates;
  /// The release that a Plan wants on each node.
  std::map<std::string, std::string> upgrades;
};

/// Each cluster's board is under a name that is among its API server's SANs.
struct Boards {
  std::mutex mutex;
  std::map<std::string, Board> by_name;
};

/// The controller does nothing in a cluster that has no board.
kube::ControllerFactory make_controllers(std::shared_ptr<Boards> boards);

}  // namespace slipway::lab::k3s
