#pragma once

// A cluster with an autoscaled pool, and its provider, all in this process and on a manual clock.

#include <list>
#include <optional>

#include <gmock/gmock.h>

#include "autoscaler/provider.hpp"
#include "autoscaler/service/cluster_access.hpp"
#include "lab/scaler/stand_in.hpp"
#include "tests/harness/frozen/journal.hpp"
#include "tests/harness/platform/platform.hpp"

namespace slipway::test {

/// Cluster `home`: one control plane, and the pool `burst` with these keys. `cluster` and `proxmox`
/// are further lines for the cluster and for `proxmox`, as flow YAML.
std::string scaled_fleet(const std::string& pool = "autoscale: {max: 4}",
                         const std::string& cluster = "", const std::string& proxmox = "");

/// The same on k3s, from template 9000.
std::string scaled_k3s_fleet(const std::string& pool = "autoscale: {max: 4}",
                             const std::string& cluster = "", const std::string& proxmox = "");

/// One provider process, with only what its pod would have: its service account.
class Replica final : private HttpTransport, private RpcTransport {
 public:
  Replica(World& world, const std::string& server, const std::string& ca, const Secret& token);

  void tick();
  /// With a client certificate.
  RpcResponse answer(RpcRequest request);
  autoscaler::Provider& provider() { return provider_; }

  /// It dies at that write from now, whether to Proxmox, to Talos or to the record.
  std::optional<int> writes_left;
  bool last_write_takes_effect = false;
  bool is_dead = false;
  /// As a process that is stopped, or cut off: it does nothing until this is unset.
  bool is_frozen = false;
  /// Runs before each write to Proxmox.
  std::function<void()> before_proxmox_write;
  int proxmox_writes = 0;
  /// When set, its calls go through this.
  Journal* journal = nullptr;
  std::string log;

 private:
  HttpResponse send(const HttpRequest& request) override;
  RpcResponse call(const RpcRequest& request) override;
  /// Whether the call goes out.
  bool admit(bool is_write);

  World& world_;
  autoscaler::ClusterAccess access_;
  autoscaler::Telemetry telemetry_;
  autoscaler::Provider provider_;
  Duration keep_at_{};
};

class Rig {
 public:
  /// Applies the fleet, and starts a provider as soon as its Deployment exists. The stand-in for
  /// cluster-autoscaler runs only during that apply.
  explicit Rig(const std::string& fleet = scaled_fleet(), const WorldOptions& options = {});
  /// The same, with `begin` in place of the apply.
  Rig(const std::string& fleet, const WorldOptions& options,
      const std::function<void(Rig&)>& begin);

  Replica& start_replica();
  /// With the flags that slipway delivered.
  void start_stand_in();
  /// Lets the site live until that holds, for at most that long.
  testing::AssertionResult until(const std::function<bool()>& holds, Duration limit = 5min);
  /// Until the pool has exactly that many instances, VMs and Ready Nodes, with the same ids.
  testing::AssertionResult settles_at(std::size_t count, const std::string& pool = "burst");
  testing::AssertionResult grows_to(int count, const std::string& pool = "burst");
  void delete_all(const std::string& pool = "burst");
  /// The first instance of `burst` to fail.
  lab::scaler::Instance await_failure(Duration limit = 5min);

  std::vector<lab::proxmox::VmView> vms(const std::string& pool = "burst");
  Words vm_names(const std::string& pool = "burst");
  std::vector<Value> nodes(const std::string& pool = "burst");
  /// A Deployment whose pods each take most of a node of the pool's size, and run on no other.
  void deploy(int pods, const std::string& size = "2c-4Gi");
  lab::kube::Api& api();

  World world;
  Platform platform{world};
  std::list<Replica> replicas;
  /// Calls whichever replica is ready, as the Service would.
  lab::scaler::Client client;
  /// When set, it runs with the cluster.
  std::optional<lab::scaler::StandIn> stand_in;
  /// Whether a provider starts once its Deployment exists.
  bool starts_provider = true;
  /// For each provider that starts from now on.
  Journal* journal = nullptr;

 private:
  void tick();

  std::optional<lab::kube::Api> api_;
};

/// The code with which the provider refuses the call, or `ok`.
RpcCode code_of(const std::function<void()>& call);

}  // namespace slipway::test
