#include "delivery/target.hpp"

#include <fmt/core.h>

namespace slipway::delivery {

kube::Client& Target::kube() const {
  if (kube::Client* client = kube_()) return *client;
  throw Error(fmt::format("cluster {} has not been created", name_),
              fmt::format("run `slipway apply -c {}`", name_));
}

bool Target::can_be_surveyed() {
  const std::lock_guard lock(mutex_);
  if (!why_unseen_) {
    try {
      if (exists()) kube().get_metadata("/api/v1/namespaces/kube-system");
      why_unseen_ = "";
    } catch (const Error& error) {
      why_unseen_ = error.what();
    }
  }
  return why_unseen_->empty();
}

std::string Target::why_unseen() const {
  const std::lock_guard lock(mutex_);
  return why_unseen_.value_or("");
}

engine::Observation InCluster::survey() {
  if (!target_.can_be_surveyed()) return {};
  is_planning_ = true;
  try {
    engine::Observation seen = observe();
    is_planning_ = false;
    return seen;
  } catch (...) {
    is_planning_ = false;
    throw;
  }
}

engine::Change& InCluster::propose(engine::Action action, std::string reason) {
  return diff_.changes.emplace_back(engine::Change{address(), action, std::move(reason)});
}

}  // namespace slipway::delivery
