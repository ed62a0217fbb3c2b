#include "node/cluster/etcd.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::node {

const Member* EtcdView::find(const std::string& node, const std::string& address) const {
  const auto found = std::ranges::find_if(members, [&](const Member& member) {
    return member.name == node || (member.name == member.address && member.address == address);
  });
  return found != members.end() ? &*found : nullptr;
}

std::size_t EtcdView::voters() const {
  return static_cast<std::size_t>(std::ranges::count(members, false, &Member::is_learner));
}

std::optional<std::string> EtcdView::problem_besides(const Member* member) const {
  if (!alarms.empty()) return "etcd has raised the alarm " + join(alarms, ", ");
  for (const Member& other : members) {
    if (&other == member || other.is_healthy()) continue;
    return fmt::format("etcd member {} {}", other.name, other.problem);
  }
  return std::nullopt;
}

bool EtcdView::keeps_quorum_without(const Member& member) const {
  const auto healthy = static_cast<std::size_t>(std::ranges::count_if(
      members, [&](const Member& other) { return &other != &member && other.is_healthy(); }));
  return healthy > (voters() - (member.is_learner ? 0 : 1)) / 2;
}

std::optional<std::string> leave_etcd(LiveCluster& cluster, const std::string& node,
                                      const std::string& address) {
  const Etcd& etcd = cluster.etcd();
  if (etcd.joins_by_itself()) cluster.set_control_plane(node, false);
  const EtcdView view = etcd.observe(cluster);
  const Member* member = view.find(node, address);
  if (member == nullptr) return std::nullopt;
  auto problem = view.problem_besides(member);
  if (!view.keeps_quorum_without(*member)) return problem.value_or("it is etcd's only member");
  if (problem && member->is_healthy()) return problem;
  cluster.state().fence();
  return etcd.remove(cluster, view, *member);
}

}  // namespace slipway::node
