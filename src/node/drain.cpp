#include "node/drain.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "clients/kube/pods.hpp"

namespace slipway::node {
namespace {

constexpr Duration eviction_deadline = 15min;

std::string first_few(std::vector<std::string> lines) {
  constexpr std::size_t shown = 5;
  if (lines.size() <= shown) return join(lines, "; ");
  const std::size_t more = lines.size() - shown;
  lines.resize(shown);
  return fmt::format("{}; and {} more", join(lines, "; "), more);
}

}  // namespace

std::optional<engine::Outcome> Drain::step() {
  kube::Client& kube = cluster_.kube();
  const auto node = cluster_.node(node_);
  // A silent kubelet never confirms that a pod has gone, and on a lone node none has a place to go.
  if (!node || !node->is_ready || (!started_at_ && kube::list_nodes(kube).size() == 1))
    return std::nullopt;
  if (!started_at_) {
    commit(std::max(progress(), Progress::draining));
    started_at_ = cluster_.outside().clock.elapsed();
  }
  if (!node->is_cordoned) {
    commit(Progress::cordoned_by_slipway);
    kube::set_cordoned(kube, node->name, true);
  }
  auto outcome = evict(node->name);
  if (outcome && std::holds_alternative<engine::Failed>(*outcome)) uncordon();
  return outcome;
}

std::optional<engine::Outcome> Drain::evict(const std::string& hostname) {
  kube::Client& kube = cluster_.kube();
  const std::vector<Value> pods = kube::pods_on(kube, hostname);
  if (!found_) {
    found_.emplace();
    for (const Value& pod : pods) {
      if (!kube::belongs_to_its_node(pod)) found_->insert(pod["metadata"]["uid"].text());
    }
  }
  std::vector<std::string> left;
  for (const Value& pod : pods) {
    if (!found_->contains(pod["metadata"]["uid"].text())) continue;
    if (const auto why = kube::evict(kube, pod))
      left.push_back(fmt::format("pod {} {}", kube::pod_name(pod), *why));
  }
  const Duration now = cluster_.outside().clock.elapsed();
  if (!left.empty() && now - *started_at_ < eviction_deadline) {
    return engine::Waiting{fmt::format("the pods of {} to leave", hostname),
                           first_few(left),
                           engine::no_deadline,
                           {},
                           5s};
  }
  if (!left.empty()) {
    return engine::Failed{
        Error(fmt::format("the drain of {} did not finish within {}: {}", hostname,
                          format_duration(eviction_deadline), first_few(left)),
              "the node is back in service; add replicas or relax that budget, then run it again")};
  }
  if (!emptied_at_) emptied_at_ = now;
  if (now - *emptied_at_ >= detach_patience) return std::nullopt;
  const std::vector<std::string> volumes = kube::volumes_to_detach(kube, hostname, pods);
  if (volumes.empty()) return std::nullopt;
  return engine::Waiting{fmt::format("the volumes of {} to detach, {} at most", hostname,
                                     format_duration(detach_patience)),
                         first_few(volumes), engine::no_deadline};
}

void Drain::uncordon() {
  if (!is_under_way()) return;
  if (progress() == Progress::cordoned_by_slipway) {
    if (const auto node = cluster_.node(node_))
      kube::set_cordoned(cluster_.kube(), node->name, false);
  }
  commit(Progress::none);
}

Drain::Progress Drain::progress() const {
  const NodeState state = cluster_.state().node(node_);
  if (!state.is_draining) return Progress::none;
  return state.is_cordoned ? Progress::cordoned_by_slipway : Progress::draining;
}

void Drain::commit(Progress progress) {
  cluster_.state().note_for(node_, &NodeState::is_draining, progress != Progress::none);
  cluster_.state().commit_for(node_, &NodeState::is_cordoned,
                              progress == Progress::cordoned_by_slipway);
}

}  // namespace slipway::node
