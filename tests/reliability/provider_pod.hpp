#pragma once

#include <memory>
#include <optional>

#include "tests/harness/world.hpp"

namespace slipway::test {

/// The autoscaler's provider and the stand-in for cluster-autoscaler, which run in this process
/// for as long as the provider's Deployment in cluster "a" has a pod.
class ProviderPod {
 public:
  explicit ProviderPod(World& world);
  ~ProviderPod();

  /// What the provider has said.
  std::string log;

 private:
  struct Running;

  void tick();
  void follow_deployment();

  World& world_;
  std::optional<lab::kube::Api> api_;
  Time logged_in_at_;
  Duration look_at_{};
  std::unique_ptr<Running> running_;
};

}  // namespace slipway::test
