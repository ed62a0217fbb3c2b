#pragma once

// examples/cluster-api.yaml on the simulated site. No provider runs there, so these do by hand the
// little of their work that a test needs, with only what slipway gave them.

#include <memory>
#include <string>
#include <vector>

#include "tests/harness/platform/platform.hpp"
#include "tests/harness/world.hpp"

namespace slipway::capi {

class Site {
 public:
  explicit Site(const std::string& fleet = test::example_fleet("cluster-api"));

  /// In a manager's namespace for that cluster; none if the kind is not served.
  std::vector<Value> objects(const std::string& manager, const std::string& cluster,
                             const std::string& kind);
  /// The host of each template that slipway made, sorted.
  test::Words template_hosts();
  /// Makes the provider's calls to Proxmox for a machine of that group, and returns its VMID.
  int make_vm(const std::string& manager, const std::string& cluster, const Value& group);
  /// Starts lab1's API with the CAs that mgmt holds, and reports its one machine as ready.
  void start_lab1();

  test::World world;
  test::Platform platform{world};

 private:
  std::string secret(const std::string& manager, const std::string& cluster,
                     const std::string& suffix, const std::string& key);

  std::shared_ptr<lab::kube::Cluster> lab1_;
};

}  // namespace slipway::capi
