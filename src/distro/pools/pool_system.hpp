#pragma once

#include <functional>
#include <string>
#include <vector>

#include "fleet/model/fleet.hpp"
#include "nodeconfig/seed/node_facts.hpp"
#include "nodeconfig/talos/secrets.hpp"

namespace slipway::distro {

struct WantedPool {
  const fleet::Fleet& fleet;
  const fleet::Cluster& cluster;
  const fleet::Pool& pool;
  const nodeconfig::TalosSecrets& secrets;
  const std::vector<std::string>& ssh_keys;
  const fleet::ReadSecret& read_secret;
};

struct Kubelet {
  /// By name. A flag beats the config file.
  Value flags = {};
  Value config = {};
  Value labels = {};
  std::vector<fleet::Taint> taints = {};
  /// What is left for its file system.
  Bytes disk = 0;
};

/// What a distribution makes of an autoscaled pool. It is pure, so the provider can use it too.
class PoolSystem {
 public:
  using EssenceTest = std::function<bool(const std::string&)>;
  virtual ~PoolSystem() = default;

  /// What its nodes share.
  [[nodiscard]] virtual Secret pool_config(const WantedPool& wanted,
                                           const nodeconfig::NodeFacts& facts) const = 0;
  /// Digests of what the file says that reaches a node only through that.
  [[nodiscard]] virtual Value inputs(const WantedPool& wanted) const = 0;
  /// The text from which a generation gets its name.
  [[nodiscard]] virtual std::string essence(const WantedPool& wanted,
                                            const Secret& config) const = 0;
  /// For a generation whose inputs state lacks: whether its nodes are as the file wants them.
  [[nodiscard]] virtual bool keeps(const WantedPool& wanted, const Secret& config,
                                   const Secret& delivered,
                                   const EssenceTest& was_named_after) const = 0;
  [[nodiscard]] virtual Secret node_config(const Secret& shared, const std::string& name,
                                           const nodeconfig::NodeFacts& facts,
                                           const std::vector<nodeconfig::Link>& links,
                                           const std::string& provider_id) const = 0;
  [[nodiscard]] virtual Kubelet kubelet(const Secret& shared, Bytes disk) const = 0;
};

const PoolSystem& talos_pools();
const PoolSystem& k3s_pools();
inline const PoolSystem& pool_system(fleet::Distribution distribution) {
  // kubeadm's pools are Cluster API's.
  return distribution == fleet::Distribution::k3s ? k3s_pools() : talos_pools();
}

/// From a flag's value such as "a=b,c=d" or "a<b".
Value pairs_in(const std::string& text);

}  // namespace slipway::distro
