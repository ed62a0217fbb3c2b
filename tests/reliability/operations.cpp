#include "tests/reliability/operations.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::test {
namespace {

constexpr const char* shared_state = "state: {s3: store, bucket: fleet, prefix: state}\n";

/// The first four are the keys of a flow map.
struct FleetParts {
  std::string cluster;
  std::string control_plane = "count: 3";
  std::string workers = "w: {count: 1, disks: {x: {size: 5Gi}}}";
  std::string network = "subnet: 10.1.0.0/24";
  std::string proxmox = "storage: local-lvm";
  std::string lines = {};

  [[nodiscard]] std::string text() const {
    return fmt::format(R"(version: 1
name: site
proxmox: {{endpoint: 'https://pve.example.net:8006', {}}}
s3: {{store: {{endpoint: 'https://s3.example.net', region: west}}}}
clusters:
  a: {{{}, network: {{{}}}, controlPlane: {{{}}}, workers: {{{}}}}}
{})",
                       proxmox, cluster, network, control_plane, workers, lines);
  }
};

/// Each takes the keys that differ between the distributions.
std::vector<Operation> operations_of(const std::string& name, const std::string& cluster,
                                     const std::string& upgraded, const std::string& patch) {
  const std::string usual = FleetParts{cluster}.text();
  const std::string lone = FleetParts{cluster, "count: 1", ""}.text();
  const FleetParts changed{cluster, "count: 3, cores: 3" + patch,
                           "w: {count: 1, disks: {y: {size: 5Gi}}}"};
  return {{name + "Create", "", usual},
          {name + "ScaleDown", usual, lone},
          {name + "Roll", usual, changed.text()},
          {name + "Upgrade", usual, FleetParts{upgraded}.text()},
          {name + "Replace", usual, usual, {"replace", "a-cp-1"}},
          {name + "ReplaceTheOnlyControlPlane", lone, lone, {"replace", "a-cp-1"}},
          {name + "Destroy", usual, usual, {"destroy", "--all"}}};
}

}  // namespace

Operation Operation::with_shared_state() const {
  return {name + "WithSharedState", before.empty() ? "" : before + shared_state,
          after + shared_state, command};
}

bool Operation::has_shared_state() const { return contains(after, shared_state); }

std::vector<Operation> operations() {
  const std::string talos = "talos: {version: v1.12.6}, kubernetes: v1.34.3";
  std::vector<Operation> all =
      operations_of("Talos", talos, "talos: {version: v1.13.9}, kubernetes: v1.35.2",
                    ", talos: {patches: [{machine: {env: {A: b}}}]}");
  const std::string usual = FleetParts{talos}.text();
  all.push_back({"TalosRestore", usual, usual, {"restore", "a"}});

  const std::string k3s = "distribution: k3s, template: 9000, kubernetes: ";
  for (const Operation& operation : operations_of("K3s", k3s + "v1.33.6", k3s + "v1.34.3", ""))
    all.push_back(operation);

  const std::string with_site =
      FleetParts{.cluster = "talos: {boot: iso, delivery: iso}",
                 .control_plane = "count: 1",
                 .workers = "",
                 .network =
                     "subnet: 10.1.0.0/24, vlan: 7, endpoint: a.example.net, "
                     "unifi: [network, dns]",
                 .proxmox = "storage: local-lvm, pool: fleet",
                 .lines =
                     "unifi: {endpoint: 'https://unifi.example.net'}\n"
                     "publish: {s3: store, bucket: fleet, prefix: published}\n"}
          .text();
  all.push_back({"SiteCreate", "", with_site});
  all.push_back({"SiteDestroy", with_site, with_site, {"destroy", "--all"}});
  return all;
}

}  // namespace slipway::test
