#include "autoscaler/upkeep/orders.hpp"

namespace slipway::autoscaler {
namespace {

constexpr Duration hold_duration = 2h;

}  // namespace

std::optional<Record> look_at_record(node::LiveCluster& cluster) {
  return cluster.state().is_initialised() ? read_record(cluster.kube()) : std::nullopt;
}

std::optional<Record> give_orders(node::LiveCluster& cluster,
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

ScaleDownHold::ScaleDownHold(node::LiveCluster& cluster, std::function<bool()> is_wanted)
    : Step({cluster.name(), "autoscaler", "hold"}),
      cluster_(cluster),
      is_wanted_(std::move(is_wanted)) {}

engine::Outcome ScaleDownHold::act(const engine::ReportTransfer& /*report*/) {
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

}  // namespace slipway::autoscaler
