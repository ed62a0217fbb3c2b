#include "resources/node/drain.hpp"

#include <variant>

namespace slipway::node {

std::optional<engine::Outcome> Drain::step() {
  kube::Client& kube = cluster_.kube();
  const auto node = cluster_.node(node_);
  // A silent kubelet never confirms that a pod has gone, and on a lone node none has a place to go.
  if (!node || !node->is_ready || (!eviction_ && kube::list_nodes(kube).size() == 1)) {
    return std::nullopt;
  }
  if (!eviction_) {
    cluster_.state().commit_for(node_, &NodeState::is_draining, true);
    eviction_.emplace(cluster_, node->name);
  }
  if (!node->is_cordoned) {
    cluster_.state().commit_for(node_, &NodeState::is_cordoned, true);
    kube::set_cordoned(kube, node->name, true);
  }
  auto outcome = eviction_->step();
  if (outcome && std::holds_alternative<engine::Failed>(*outcome)) uncordon();
  return outcome;
}

void Drain::uncordon() {
  ClusterState& state = cluster_.state();
  if (!is_under_way()) return;
  if (state.node(node_).is_cordoned) {
    if (const auto node = cluster_.node(node_))
      kube::set_cordoned(cluster_.kube(), node->name, false);
  }
  state.note_for(node_, &NodeState::is_draining, false);
  state.commit_for(node_, &NodeState::is_cordoned, false);
}

bool Drain::is_under_way() const { return cluster_.state().node(node_).is_draining; }

}  // namespace slipway::node
