#include "autoscaler/upkeep/drain.hpp"

#include "autoscaler/settings.hpp"
#include "node/health.hpp"
#include "node/storage/evacuation.hpp"

namespace slipway::autoscaler {
namespace {

class OnDemandDrain final : public node::Drain {
 public:
  using Drain::Drain;

 private:
  [[nodiscard]] Progress progress() const override {
    return Drains(cluster_).under_way() == node() ? Progress::cordoned_by_slipway : Progress::none;
  }

  void commit(Progress progress) override {
    if (progress == Progress::draining) return;
    ProviderState::edit(cluster_.state(),
                        [&](auto& it) { it.draining = progress == Progress::none ? "" : node(); });
    cluster_.state().fence();
  }
};

}  // namespace

std::string Drains::under_way() const {
  return ProviderState::in(cluster_.state().read()).draining;
}

std::optional<engine::Outcome> Drains::step(const Instance& instance) {
  // The node's own storage pods stop with its drain, which must not then count against it.
  const auto node = cluster_.node(instance.name);
  if (node && !node->is_cordoned) {
    if (auto waiting = node::await_sparable(cluster_, instance.vm.value().identity(),
                                            {node::Disturbance::Kind::removal})) {
      // Each text has a deadline of its own, and so must each node.
      waiting->what += " before " + instance.name;
      return *waiting;
    }
  }
  if (!present_ || present_->node() != instance.name)
    present_ = std::make_unique<OnDemandDrain>(cluster_, instance.name);
  return present_->step();
}

void Drains::finish() {
  const std::string name = under_way();
  if (name.empty()) return;
  node::note_disturbance_over(cluster_);
  OnDemandDrain(cluster_, name).uncordon();
}

}  // namespace slipway::autoscaler
