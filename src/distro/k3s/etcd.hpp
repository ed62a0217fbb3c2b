#pragma once

// k3s keeps etcd's port to itself. Its etcd leader reports each member on that server's Node, and
// takes requests there.

#include <optional>
#include <string>

#include "node/cluster/etcd.hpp"

namespace slipway::k3s {

/// Why this Node's server is not a healthy voter, or "". A condition may be stale, so the server
/// is asked too.
std::string k3s_member_problem(node::LiveCluster& cluster, const Value& node,
                               const std::string& address);
class K3sEtcd final : public node::Etcd {
 public:
  node::EtcdView observe(node::LiveCluster& cluster) const override;
  std::string remove(node::LiveCluster& cluster, const node::EtcdView& view,
                     const node::Member& member) const override;
  [[nodiscard]] bool joins_by_itself() const override { return true; }
};

}  // namespace slipway::k3s
