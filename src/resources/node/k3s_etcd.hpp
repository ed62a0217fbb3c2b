#pragma once

// k3s keeps etcd's port to itself. Its etcd leader reports each member on that server's Node, and
// takes requests there.

#include <optional>
#include <string>

#include "resources/node/etcd.hpp"

namespace slipway::node {

/// From state, so it also answers for a cluster that has left the fleet file.
bool is_k3s(const Cluster& cluster);

/// Why this Node's server is not a healthy voter, or "". A condition may be stale, so the server
/// is asked too.
std::string k3s_member_problem(Cluster& cluster, const Value& node, const std::string& address);
/// These two are EtcdView::observe() and leave_etcd() for k3s.
EtcdView observe_k3s_etcd(Cluster& cluster);
std::optional<std::string> leave_k3s_etcd(Cluster& cluster, const std::string& node);

}  // namespace slipway::node
