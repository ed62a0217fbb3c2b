#include "lab/kube/real/backend.hpp"

#include "lab/kube/real/cluster.hpp"

namespace slipway::lab::kube {

RealBackend::RealBackend(RealOptions options)
    : options_(std::move(options)), programs_(std::make_unique<real::Programs>()) {}

RealBackend::~RealBackend() {
  for (const auto& cluster : clusters_) cluster->stop();
  for (const auto& cluster : clusters_) cluster->join();
}

void RealBackend::add_controller(ControllerFactory factory) {
  const std::lock_guard lock(mutex_);
  controllers_.push_back(std::move(factory));
}

void RealBackend::tick() {
  const std::lock_guard lock(mutex_);
  std::erase_if(clusters_, [](const auto& cluster) { return cluster->has_ended(); });
}

std::shared_ptr<Cluster> RealBackend::start(const ClusterConfig& config, std::string snapshot) {
  const std::lock_guard lock(mutex_);
  const auto cluster = std::make_shared<real::RealCluster>(config, std::move(snapshot), *programs_,
                                                           options_, controllers_);
  clusters_.push_back(cluster);
  // Letting go only asks it to stop: waiting for its threads would block the caller's lock.
  return {cluster.get(), [cluster](Cluster* /*same*/) { cluster->stop(); }};
}

}  // namespace slipway::lab::kube
