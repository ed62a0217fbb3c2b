#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "resources/node/cluster.hpp"

namespace slipway::node {

struct Member {
  std::uint64_t id = 0;
  /// Its node's name, or its address if it has not started.
  std::string name;
  std::string address;
  bool is_learner = false;
  /// Empty for a healthy voter.
  std::string problem;

  [[nodiscard]] bool is_healthy() const { return problem.empty(); }
};

/// etcd's own view: the members that a node with a leader lists, each asked for itself.
struct EtcdView {
  std::vector<Member> members;
  std::vector<std::string> alarms;

  /// Throws a transient Error if no control plane has a leader.
  static EtcdView observe(Cluster& cluster);

  [[nodiscard]] const Member* find(const std::string& node, const std::string& address) const;
  [[nodiscard]] std::size_t voters() const;
  /// What is wrong with the members other than this one, or with etcd as a whole.
  [[nodiscard]] std::optional<std::string> problem_besides(const Member* member) const;
  [[nodiscard]] bool keeps_quorum_without(const Member& member) const;
};

/// One move toward the node having no member. Returns what is still in the way, or nullopt once
/// etcd lists none. It never makes a move that would cost quorum.
std::optional<std::string> leave_etcd(Cluster& cluster, const std::string& node,
                                      const std::string& address);

}  // namespace slipway::node
