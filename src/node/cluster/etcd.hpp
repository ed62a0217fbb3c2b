#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "node/cluster/live_cluster.hpp"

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

  [[nodiscard]] const Member* find(const std::string& node, const std::string& address) const;
  [[nodiscard]] std::size_t voters() const;
  /// What is wrong with the members other than this one, or with etcd as a whole.
  [[nodiscard]] std::optional<std::string> problem_besides(const Member* member) const;
  [[nodiscard]] bool keeps_quorum_without(const Member& member) const;
};

/// How a distribution shows its etcd, and has it drop a member.
class Etcd {
 public:
  virtual ~Etcd() = default;

  /// Throws a transient Error if no control plane has a leader.
  virtual EtcdView observe(LiveCluster& cluster) const = 0;
  /// Returns what is then waited for.
  virtual std::string remove(LiveCluster& cluster, const EtcdView& view,
                             const Member& member) const = 0;
  /// A server that has lost its member joins again within seconds, or starts an empty cluster with
  /// the same CA, and it shows as a member only some time after it has become one.
  [[nodiscard]] virtual bool joins_by_itself() const { return false; }
};

/// One move toward the node having no member. Returns what is still in the way, or nullopt once
/// etcd lists none. It never makes a move that would cost quorum.
std::optional<std::string> leave_etcd(LiveCluster& cluster, const std::string& node,
                                      const std::string& address);

}  // namespace slipway::node
