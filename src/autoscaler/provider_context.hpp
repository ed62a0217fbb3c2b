#pragma once

#include "autoscaler/record_store.hpp"
#include "autoscaler/settings.hpp"
#include "autoscaler/telemetry.hpp"
#include "node/cluster/live_cluster.hpp"

namespace slipway::autoscaler {

/// What the provider's parts work with, for as long as one version of the settings holds. Work
/// under way keeps its own alive.
struct ProviderContext {
  ProviderContext(const node::Outside& seams, kube::Client& cluster_api, RecordStore& record,
                  Telemetry& log, const Secret& text)
      : outside(seams),
        kube(cluster_api),
        store(record),
        telemetry(log),
        digest(digest_of_settings(text)),
        settings(Settings::parse(text)),
        proxmox(seams.http, settings.proxmox) {}

  node::Outside outside;
  kube::Client& kube;
  RecordStore& store;
  Telemetry& telemetry;
  const std::string digest;
  const Settings settings;
  proxmox::Api proxmox;

  [[nodiscard]] Time now() const { return outside.clock.now(); }
  /// Adds a wanted instance to a record that is about to be stored.
  void add_instance(Record& record, const PoolSettings& pool,
                    const std::string& replaces = {}) const;
  /// Stores the failure, which cluster-autoscaler then sees, unless the instance is leaving.
  void fail(const std::vector<std::string>& names, Failure failure);
};

}  // namespace slipway::autoscaler
