#include "resources/node/drain.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::node {
namespace {

constexpr Duration deadline = 15min;
constexpr std::size_t shown_pods = 5;

}  // namespace

std::optional<engine::Outcome> Drain::step() {
  kube::Client& kube = cluster_.kube();
  const auto node = cluster_.node(node_);
  // A silent kubelet never confirms that a pod has gone, and on a lone node none has a place to go.
  if (!node || !node->is_ready || (!started_at_ && kube::list_nodes(kube).size() == 1)) {
    return std::nullopt;
  }
  const Duration now = cluster_.outside().clock.elapsed();
  if (!started_at_) {
    cluster_.state().commit_for(node_, "draining", true);
    started_at_ = now;
  }
  if (!node->is_cordoned) {
    cluster_.state().commit_for(node_, "cordoned", true);
    kube::set_cordoned(kube, node->name, true);
  }
  std::vector<std::string> pods = kube::evict_pods(kube, node->name);
  if (pods.empty()) return std::nullopt;
  if (pods.size() > shown_pods) {
    const std::size_t more = pods.size() - shown_pods;
    pods.resize(shown_pods);
    pods.push_back(fmt::format("and {} more", more));
  }
  if (now - *started_at_ < deadline) {
    return engine::Waiting{"its pods to leave", join(pods, "; "), engine::no_deadline, {}, 5s};
  }
  uncordon();
  return engine::Failed{
      Error(fmt::format("the drain did not finish within {}: {}", format_duration(deadline),
                        join(pods, "; ")),
            "the node is back in service; add replicas or relax that budget, then run it again")};
}

void Drain::uncordon() {
  ClusterState& state = cluster_.state();
  if (!is_under_way()) return;
  if (state.of_node(node_, "cordoned").is_true()) {
    if (const auto node = cluster_.node(node_))
      kube::set_cordoned(cluster_.kube(), node->name, false);
  }
  state.note_for(node_, "draining", nullptr);
  state.commit_for(node_, "cordoned", nullptr);
}

bool Drain::is_under_way() const { return cluster_.state().of_node(node_, "draining").is_true(); }

}  // namespace slipway::node
