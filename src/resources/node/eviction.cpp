#include "resources/node/eviction.hpp"

#include <utility>
#include <vector>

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

Eviction::Eviction(Cluster& cluster, std::string hostname)
    : cluster_(cluster),
      hostname_(std::move(hostname)),
      started_at_(cluster.outside().clock.elapsed()) {}

std::optional<engine::Outcome> Eviction::step() {
  kube::Client& kube = cluster_.kube();
  const std::vector<Value> pods = kube::pods_on(kube, hostname_);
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
  if (!left.empty() && now - started_at_ < eviction_deadline) {
    return engine::Waiting{fmt::format("the pods of {} to leave", hostname_),
                           first_few(left),
                           engine::no_deadline,
                           {},
                           5s};
  }
  if (!left.empty()) {
    return engine::Failed{
        Error(fmt::format("the drain of {} did not finish within {}: {}", hostname_,
                          format_duration(eviction_deadline), first_few(left)),
              "the node is back in service; add replicas or relax that budget, then run it again")};
  }
  if (!emptied_at_) emptied_at_ = now;
  if (now - *emptied_at_ >= detach_patience) return std::nullopt;
  const std::vector<std::string> volumes = kube::volumes_to_detach(kube, hostname_, pods);
  if (volumes.empty()) return std::nullopt;
  return engine::Waiting{fmt::format("the volumes of {} to detach, {} at most", hostname_,
                                     format_duration(detach_patience)),
                         first_few(volumes), engine::no_deadline};
}

}  // namespace slipway::node
