// The input is a patch file, applied to a control plane and to a worker.

#include "base/text.hpp"
#include "fleet/load/context.hpp"
#include "fleet/load/load.hpp"
#include "fuzz/targets.hpp"
#include "nodeconfig/talos/diff.hpp"
#include "nodeconfig/talos/machine_config.hpp"
#include "secrets/stores.hpp"

namespace slipway::fuzz {
namespace {

using nodeconfig::MachineConfig;

const fleet::Fleet& two_nodes() {
  static const fleet::Fleet fleet = fleet::load_text(secrets::fleet_schema(), R"(
version: 1
name: site
proxmox: {endpoint: "https://pve.example.net:8006", storage: lvm}
clusters:
  lab:
    network: {subnet: 192.0.2.0/24, vip: 192.0.2.5, nodes: 192.0.2.10-192.0.2.19}
    controlPlane: {count: 1}
    workers: {apps: {count: 1, disks: {data: {size: 8Gi}}}}
)");
  return fleet;
}

MachineConfig config_for(const fleet::Node& node) {
  const fleet::Cluster& cluster = two_nodes().clusters.front();
  const nodeconfig::NodeFacts facts{.host = "pve1",
                                    .mac = "02:00:00:00:00:01",
                                    .address = cluster.network.nodes.front().first,
                                    .disk_slots = {{"data", 1}}};
  return nodeconfig::machine_config(two_nodes(), cluster, node, facts,
                                    {.cluster_secret = Secret("cluster"),
                                     .bootstrap_token = Secret("bootstrap"),
                                     .trustd_token = Secret("trustd")},
                                    nodeconfig::unread_secret);
}

void check_patched(const MachineConfig& before, const MachineConfig& after, const Version& talos) {
  for (const char* path : {"machine.type", "machine.token", "machine.install.disk",
                           "cluster.secret", "cluster.controlPlane.endpoint"}) {
    require(value_at(after.main, path) == value_at(before.main, path),
            "no patch changes what slipway relies on");
  }
  // Or every plan would find the node changed.
  const MachineConfig from_node = MachineConfig::parse(after.text());
  require(from_node.main == after.main && from_node.documents == after.documents,
          "a written config reads back equal");
  require(diff_configs(from_node, after, talos).empty(), "a config does not differ from itself");
  for (const nodeconfig::FieldChange& change : diff_configs(before, after, talos)) {
    require(!contains(change.str(), "\n"), "a change is shown on one line");
  }
}

}  // namespace

bool talos_patch(std::string_view input) {
  const fleet::Cluster& cluster = two_nodes().clusters.front();
  bool is_taken = false;
  for (fleet::Node node : cluster.nodes) {
    static std::map<std::string, MachineConfig> unpatched;
    if (!unpatched.contains(node.name)) unpatched[node.name] = config_for(node);
    MachineConfig patched;
    try {
      node.talos.patches.push_back(
          {parse_yaml_documents(input, fleet::yaml_options("patch.yaml")), "patch.yaml"});
      patched = config_for(node);
    } catch (const InputError& error) {
      require_readable(error);
      continue;
    }
    check_patched(unpatched[node.name], patched, cluster.talos.version);
    is_taken = true;
  }
  return is_taken;
}

}  // namespace slipway::fuzz
