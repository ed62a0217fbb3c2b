#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "autoscaler/upkeep/allotment.hpp"
#include "node/cluster/live_cluster.hpp"

namespace slipway::autoscaler {

/// What `apply` tells one cluster's provider. Once it is filled in, pools() is safe from any
/// thread, and the rest from one at a time.
class ProviderConfig {
 public:
  /// Makes the certificates that the state lacks. `token` gives nullopt until there is one.
  ProviderConfig(const fleet::Fleet& fleet, const fleet::Cluster& spec, node::LiveCluster& cluster,
                 Allotment offered, std::function<std::optional<Secret>()> token,
                 std::vector<std::string> ssh_keys, fleet::ReadSecret read_secret);

  /// `volume` gives "" until the image has its name.
  void add_image(const std::string& pool, const std::string& host,
                 std::function<std::string()> volume, fleet::Boot boot);
  /// A host that cannot be seen keeps the image that it had, as long as that is the right one.
  void add_unseen_host(const std::string& pool, const std::string& host);

  [[nodiscard]] const fleet::Cluster& spec() const { return spec_; }
  [[nodiscard]] const Allotment& offered() const { return offered_; }
  /// Without their images. The cluster must have its secrets. The first call may ask its API.
  const std::vector<PoolSettings>& pools();
  /// nullopt until the cluster has its secrets, its token and its images.
  std::optional<Settings> settings();
  /// The Secrets of the provider and of cluster-autoscaler, and the empty record and lease.
  std::optional<std::vector<Value>> objects();
  /// Notes in the state what a later run must know of the pools as they now are.
  void remember();

 private:
  struct Source {
    std::function<std::string()> volume = {};
    fleet::Boot boot = fleet::Boot::image;
  };

  void make_keys();
  [[nodiscard]] ProviderState stored() const { return ProviderState::in(cluster_.state().read()); }
  [[nodiscard]] std::map<std::string, BootImage> images_of(const fleet::Pool& pool) const;

  const fleet::Fleet& fleet_;
  const fleet::Cluster& spec_;
  node::LiveCluster& cluster_;
  Allotment offered_;
  std::function<std::optional<Secret>()> token_;
  std::vector<std::string> ssh_keys_;
  fleet::ReadSecret read_secret_;
  /// By pool, then by host.
  std::map<std::string, std::map<std::string, Source>> sources_;
  std::mutex pools_mutex_;
  std::optional<std::vector<PoolSettings>> pools_;
};

/// Whether the pool was last delivered with the system that the file now gives it.
bool keeps_its_system(const fleet::Fleet& fleet, const fleet::Cluster& spec,
                      const fleet::Pool& pool, const node::ClusterState& state);

/// For a provider outside the cluster: a user that may do only what the provider needs.
Value provider_kubeconfig(node::LiveCluster& cluster, const std::string& server);

}  // namespace slipway::autoscaler
