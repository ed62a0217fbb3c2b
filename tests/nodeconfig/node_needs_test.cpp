#include <gmock/gmock.h>

#include "base/json.hpp"
#include "base/yaml.hpp"
#include "fleet/load/load.hpp"
#include "nodeconfig/k3s/config.hpp"
#include "nodeconfig/talos/machine_config.hpp"
#include "nodeconfig/talos/v1alpha1.hpp"
#include "secrets/stores.hpp"

namespace slipway::nodeconfig {
namespace {

fleet::Fleet fleet_with_needs(const std::string& lines) {
  return fleet::load_text(secrets::fleet_schema(), R"(
version: 1
name: f
proxmox: {storage: local-lvm}
clusters:
  a:
    network: {subnet: 10.0.0.0/24}
    controlPlane: {count: 1, disks: {d: {size: 9Gi, use: longhorn}}}
    components: {cilium: {}, longhorn: {}, metrics-server: {}, proxmox-ccm: {}}
)" + lines);
}

TEST(NodeNeeds, TalosGetsThemInTheFormThatStateHasADigestOf) {
  const fleet::Fleet fleet = fleet_with_needs("");
  const fleet::Cluster& cluster = fleet.clusters.at(0);
  Value documents;
  for (const Value& one :
       needed_by_components(cluster.node_needs, cluster.control_plane.talos.annotations))
    documents.push(one);
  EXPECT_EQ(to_json(documents), to_json(parse_yaml(R"(
- cluster: {network: {cni: {name: none}}, proxy: {disabled: true}}
- machine: {kubelet: {extraConfig: {serverTLSBootstrap: true}}}
- machine:
    nodeAnnotations:
      node.longhorn.io/default-disks-config: '[{"name":"d","path":"/var/mnt/d","allowScheduling":true}]'
- cluster: {externalCloudProvider: {enabled: true}}
)")));
}

TEST(NodeNeeds, ATalosPatchWins) {
  const fleet::Fleet fleet = fleet_with_needs(
      "    talos: {patches: [{machine: {kubelet: {extraConfig: {serverTLSBootstrap: false}}}}]}\n");
  const fleet::Cluster& cluster = fleet.clusters.at(0);
  const MachineConfig config = sample_config(fleet, cluster, cluster.nodes.at(0));
  EXPECT_EQ(config.main["machine"]["kubelet"]["extraConfig"]["serverTLSBootstrap"], Value(false));
  EXPECT_EQ(pod_network_of(config).cni, "none");
}

TEST(NodeNeeds, K3sGetsThemBeneathItsConfig) {
  const fleet::Fleet fleet = fleet_with_needs(R"(    distribution: k3s
    template: 9000
    k3s: {config: {disable-kube-proxy: false, kubelet-arg: max-pods=99}}
)");
  EXPECT_EQ(k3s_user_config(fleet.clusters.at(0), fleet::Role::control_plane), parse_yaml(R"(
disable-kube-proxy: false
kubelet-arg: [max-pods=99, cloud-provider=external]
disable: [metrics-server, local-storage]
disable-cloud-controller: true
flannel-backend: none
disable-network-policy: true
)"));
}

}  // namespace
}  // namespace slipway::nodeconfig
