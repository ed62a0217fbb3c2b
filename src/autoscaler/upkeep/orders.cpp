#include "autoscaler/upkeep/orders.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "autoscaler/upkeep/allotment.hpp"
#include "base/text.hpp"
#include "resources/node/health.hpp"

namespace slipway::autoscaler {
namespace {

constexpr Duration hold_duration = 2h;
constexpr Duration drain_deadline = 15min;

}  // namespace

std::optional<Record> look_at_record(node::Cluster& cluster) {
  return cluster.state().is_initialised() ? read_record(cluster.kube()) : std::nullopt;
}

std::optional<Record> give_orders(node::Cluster& cluster,
                                  const std::function<void(Orders&)>& change) {
  constexpr int attempts = 20;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const std::optional<Record> before = look_at_record(cluster);
    if (!before) return std::nullopt;
    Record after = *before;
    change(after.orders);
    if (after.orders == before->orders) return after;
    if (attempt == 0) cluster.state().fence();
    if (write_record(cluster.kube(), *before, after)) return after;
  }
  throw Error(ErrorKind::transient, "the autoscaler's record changes too fast to take an order");
}

Hold::Hold(node::Cluster& cluster, std::function<bool()> is_wanted)
    : Resource({cluster.name(), "autoscaler", "hold"}),
      cluster_(cluster),
      is_wanted_(std::move(is_wanted)) {}

engine::Outcome Hold::act(const engine::ReportTransfer& /*report*/) {
  const auto until =
      is_wanted_() ? std::optional(cluster_.outside().clock.now() + hold_duration) : std::nullopt;
  try {
    give_orders(cluster_, [&](Orders& orders) { orders.hold = until; });
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::locked) throw;
    return engine::Done{error.what()};
  }
  return engine::Done{};
}

std::string Eviction::under_way() const {
  return cluster_.state().get({state_key, "draining"}).text();
}

std::optional<engine::Outcome> Eviction::step(const std::string& name) {
  kube::Client& kube = cluster_.kube();
  const auto node = kube::get_node(kube, name);
  // A silent kubelet never confirms that a pod has gone.
  if (!node || !node->is_ready) return std::nullopt;
  if (!node->is_cordoned) {
    if (const auto problem = node::storage_problem(cluster_)) {
      return engine::Waiting{.what = "storage to be healthy", .seen = *problem, .limit = 30min};
    }
    cluster_.state().commit([&](Value& data) { data.at(state_key).set("draining", name); });
    kube::set_cordoned(kube, name, true);
  }
  const Duration now = cluster_.outside().clock.elapsed();
  if (!started_at_) started_at_ = now;
  std::vector<std::string> pods = kube::evict_pods(kube, name);
  if (pods.empty()) {
    started_at_.reset();
    return std::nullopt;
  }
  pods.resize(std::min<std::size_t>(pods.size(), 5));
  if (now - *started_at_ < drain_deadline)
    return engine::Waiting{fmt::format("the pods of {} to leave", name), join(pods, "; "),
                           engine::no_deadline};
  finish();
  return engine::Failed{
      Error(fmt::format("the drain of {} did not finish within {}: {}", name,
                        format_duration(drain_deadline), join(pods, "; ")),
            "the node is back in service; add replicas or relax that budget, then run it again")};
}

void Eviction::finish() {
  started_at_.reset();
  const std::string name = under_way();
  if (name.empty()) return;
  if (kube::get_node(cluster_.kube(), name)) kube::set_cordoned(cluster_.kube(), name, false);
  cluster_.state().commit([](Value& data) { data.at(state_key).erase("draining"); });
}

}  // namespace slipway::autoscaler
