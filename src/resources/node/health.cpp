#include "resources/node/health.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "resources/node/etcd.hpp"
#include "resources/node/rook.hpp"

namespace slipway::node {
namespace {

using Kind = Disturbance::Kind;

std::optional<std::string> etcd_problem(Cluster& cluster, const vm::VmRecord& node,
                                        const Disturbance& disturbance) {
  const EtcdView view = EtcdView::observe(cluster);
  const Member* own = view.find(node.node, node.address() ? node.address()->str() : "");
  if (own == nullptr) return std::nullopt;
  const bool restarts = disturbance.kind == Kind::restart;
  if (!own->is_healthy()) {
    // etcd has a leader, so if the others are too few for that, this one may only have missed our
    // question.
    const auto healthy = std::ranges::count_if(view.members, &Member::is_healthy);
    const bool may_be_needed = static_cast<std::size_t>(healthy) <= view.voters() / 2;
    if (!restarts || !may_be_needed || disturbance.is_asked_by_name) return std::nullopt;
    return view.problem_besides(own);
  }
  if (restarts && view.voters() == 2) {
    return "etcd has two members, and loses quorum while either restarts";
  }
  return view.problem_besides(own);
}

std::optional<std::string> nodes_problem(Cluster& cluster, const vm::VmRecord& node,
                                         int max_unavailable) {
  const std::map<std::string, kube::Node> seen = cluster.nodes();
  if (!seen.contains(node.node) || !seen.at(node.node).is_ready) return std::nullopt;
  int spare = max_unavailable - 1;
  for (const auto& [name, other] : cluster.state().nodes()) {
    if (name == node.node || !other.has_joined) continue;
    if (seen.contains(name) && seen.at(name).is_ready) continue;
    const bool is_being_worked_on = other.roll || other.is_retiring;
    if (is_being_worked_on &&
        cluster.state().record(name).value_or(vm::VmRecord()).pool == node.pool && spare-- > 0)
      continue;
    return fmt::format("node {} is not Ready", name);
  }
  // A drain stops the node's own storage pods, which must not count against it.
  if (cluster.state().node(node.node).is_draining) return std::nullopt;
  return storage_problem(cluster);
}

std::optional<std::string> problem(Cluster& cluster, const vm::VmRecord& node,
                                   const Disturbance& disturbance) {
  try {
    if (node.role == fleet::Role::control_plane) {
      if (auto found = etcd_problem(cluster, node, disturbance)) return found;
    }
    if (disturbance.kind == Kind::live_change) return std::nullopt;
    return nodes_problem(cluster, node, disturbance.max_unavailable);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::transient) throw;
    if (may_go_blind(cluster, node, disturbance)) return std::nullopt;
    return error.what();
  }
}

}  // namespace

bool may_go_blind(const Cluster& cluster, const vm::VmRecord& node,
                  const Disturbance& disturbance) {
  const std::vector<Peer> peers = cluster.control_planes();
  const bool is_the_api =
      disturbance.kind == Kind::restart && peers.size() == 1 && peers.front().name == node.node;
  return disturbance.kind == Kind::live_change || disturbance.is_asked_by_name || is_the_api;
}

std::optional<engine::Waiting> await_sparable(Cluster& cluster, const vm::VmRecord& node,
                                              const Disturbance& disturbance) {
  const auto found = problem(cluster, node, disturbance);
  if (!found) return std::nullopt;
  return engine::Waiting{.what = "the rest of the cluster to be healthy",
                         .seen = *found,
                         .limit = 30min,
                         .hint =
                             "mend that first (`slipway status`, `reboot`, `replace`), then run "
                             "`slipway apply` to go on",
                         .slowest_poll = 5s};
}

void note_disturbance_over(Cluster& cluster) {
  Value checked;
  for (const Value& ceph : ceph_clusters(cluster)) {
    const Value& time = ceph["status"]["ceph"]["lastChecked"];
    if (!time.is_null()) checked.set(ceph["metadata"]["uid"].text(), time);
  }
  cluster.state().edit([&](Value& data) {
    data.erase("cephChecked");
    if (!checked.is_null()) data.set("cephChecked", checked);
  });
}

std::optional<std::string> storage_problem(Cluster& cluster) {
  for (const Value& volume : cluster.kube().list("/apis/longhorn.io/v1beta2/volumes")) {
    if (volume["status"]["robustness"].text() != "degraded") continue;
    return fmt::format("Longhorn volume {} is degraded", volume["metadata"]["name"].text());
  }
  for (const Value& ceph : ceph_clusters(cluster)) {
    const Value& status = ceph["status"]["ceph"];
    const Value stale = cluster.state().get({"cephChecked", ceph["metadata"]["uid"].text()});
    if (!stale.is_null() && status["lastChecked"] == stale) {
      return "Rook has not looked at Ceph since the last node was changed";
    }
    if (status["health"].text() == "HEALTH_ERR") return "Ceph reports HEALTH_ERR";
    // Other warnings, such as an old crash report, say nothing of redundancy.
    for (const Value::Entry& check : status["details"].entries()) {
      if (is_one_of(check.key,
                    {"OSD_DOWN", "OSD_HOST_DOWN", "MON_DOWN", "PG_DEGRADED", "PG_AVAILABILITY"})) {
        return "Ceph reports " + printable(check.value["message"].text());
      }
    }
  }
  return std::nullopt;
}

}  // namespace slipway::node
