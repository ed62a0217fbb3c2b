#include "resources/node/etcd.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "resources/node/k3s_etcd.hpp"

namespace slipway::node {
namespace {

Member examine(Cluster& cluster, const talos::EtcdMember& listed, const std::vector<Peer>& peers) {
  Member member{.id = listed.id, .name = listed.hostname, .is_learner = listed.is_learner};
  const auto url = listed.peer_urls.empty() ? std::nullopt : Url::parse(listed.peer_urls.front());
  const auto peer = std::ranges::find_if(peers, [&](const Peer& known) {
    return cluster.state().hostname_of(known.name) == listed.hostname;
  });
  if (peer != peers.end()) {
    member.name = peer->name;
    member.address = peer->address;
  } else if (url) {
    member.address = url->host;
  }
  if (member.name.empty()) member.name = member.address;
  try {
    const talos::EtcdStatus status = cluster.talos(member.address).etcd_status();
    if (status.member_id != member.id) {
      member.problem = "is not the member that runs on its node";
    } else if (member.is_learner) {
      member.problem = "is still a learner";
    } else if (status.leader == 0 || !status.errors.empty()) {
      member.problem =
          status.errors.empty() ? "has no leader" : printable(join(status.errors, ", "));
    }
  } catch (const Error& error) {
    member.problem = fmt::format("does not answer ({})", error.what());
  }
  return member;
}

}  // namespace

EtcdView EtcdView::observe(Cluster& cluster) {
  if (is_k3s(cluster)) return observe_k3s_etcd(cluster);
  std::vector<Peer> peers = cluster.control_planes();
  // One that has joined is asked first, since a newcomer might not be in the same etcd.
  std::ranges::stable_partition(
      peers, [&](const Peer& peer) { return cluster.state().has_joined(peer.name); });
  std::string failure = "there is no control plane";
  for (const Peer& peer : peers) {
    try {
      const talos::Client client = cluster.talos(peer.address);
      const talos::EtcdStatus status = client.etcd_status();
      if (status.leader == 0 || status.is_learner) {
        failure = peer.name + (status.is_learner ? " is a learner" : " sees no leader");
        continue;
      }
      EtcdView view;
      for (const talos::EtcdAlarm& alarm : client.etcd_alarms()) view.alarms.push_back(alarm.type);
      for (const talos::EtcdMember& member : client.etcd_members()) {
        view.members.push_back(examine(cluster, member, peers));
      }
      return view;
    } catch (const Error& error) {
      failure = error.what();
    }
  }
  throw Error(ErrorKind::transient, "etcd has no quorum that can be seen: " + failure);
}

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

std::optional<std::string> leave_etcd(Cluster& cluster, const std::string& node,
                                      const std::string& address) {
  if (is_k3s(cluster)) return leave_k3s_etcd(cluster, node);
  const EtcdView view = EtcdView::observe(cluster);
  const Member* member = view.find(node, address);
  if (member == nullptr) return std::nullopt;
  if (!view.keeps_quorum_without(*member)) {
    return view.problem_besides(member).value_or("it is etcd's only member");
  }
  if (member->is_healthy()) {
    if (auto problem = view.problem_besides(member)) return problem;
    cluster.state().fence();
    const talos::Client client = cluster.talos(member->address);
    client.etcd_forfeit_leadership();
    client.etcd_leave();
  } else {
    const auto survivor = std::ranges::find_if(view.members, &Member::is_healthy);
    cluster.state().fence();
    cluster.talos(survivor->address).etcd_remove_member(member->id);
  }
  return "etcd still lists it";
}

}  // namespace slipway::node
