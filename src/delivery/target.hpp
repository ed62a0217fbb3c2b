#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "clients/kube/client.hpp"
#include "engine/resource.hpp"

namespace slipway::delivery {

/// A cluster as a place for objects. Safe to use from any thread.
class Target {
 public:
  /// `kube` gives null until the cluster is created.
  Target(std::string name, std::function<kube::Client*()> kube)
      : name_(std::move(name)), kube_(std::move(kube)) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool exists() const { return kube_() != nullptr; }
  /// Throws while the cluster is not created.
  [[nodiscard]] kube::Client& kube() const;

  /// Asked once for a whole plan, so that a cluster which is down costs one wait and one warning.
  bool can_be_surveyed();
  /// Why it could not be, or "".
  [[nodiscard]] std::string why_unseen() const;

 private:
  std::string name_;
  std::function<kube::Client*()> kube_;
  mutable std::mutex mutex_;
  std::optional<std::string> why_unseen_;
};

/// A resource that lives in a target.
class InCluster : public engine::Resource {
 public:
  InCluster(engine::Address address, Target& target)
      : Resource(std::move(address)), target_(target) {}

  engine::Observation survey() final;
  [[nodiscard]] engine::Diff diff() const final { return diff_; }

 protected:
  engine::Change& propose(engine::Action action, std::string reason);

  Target& target_;
  engine::Diff diff_;
  /// True while observe() runs for a plan, when what comes before it has not been done.
  bool is_planning_ = false;
};

}  // namespace slipway::delivery
