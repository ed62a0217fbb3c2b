#include "autoscaler/upkeep/drain.hpp"

#include <variant>

#include "autoscaler/upkeep/allotment.hpp"
#include "resources/node/health.hpp"

namespace slipway::autoscaler {

std::string Drain::under_way() const {
  return cluster_.state().get({state_key, "draining"}).text();
}

std::optional<engine::Outcome> Drain::step(const Instance& instance) {
  const std::string& name = instance.name;
  const auto node = kube::get_node(cluster_.kube(), name);
  // A silent kubelet never confirms that a pod has gone.
  if (!node || !node->is_ready) return std::nullopt;
  if (!node->is_cordoned) {
    if (auto waiting = node::await_sparable(cluster_, instance.vm.value(),
                                            {node::Disturbance::Kind::removal})) {
      // Each text has a deadline of its own, and so must each node.
      waiting->what += " before " + name;
      return *waiting;
    }
    cluster_.state().commit([&](Value& data) { data.at(state_key).set("draining", name); });
    kube::set_cordoned(cluster_.kube(), name, true);
  }
  if (!eviction_ || eviction_->hostname() != name) eviction_.emplace(cluster_, name);
  auto outcome = eviction_->step();
  if (outcome && std::holds_alternative<engine::Failed>(*outcome)) finish();
  return outcome;
}

void Drain::finish() {
  const std::string name = under_way();
  if (name.empty()) return;
  if (kube::get_node(cluster_.kube(), name)) kube::set_cordoned(cluster_.kube(), name, false);
  node::note_disturbance_over(cluster_);
  cluster_.state().commit([](Value& data) { data.at(state_key).erase("draining"); });
}

}  // namespace slipway::autoscaler
