#include "tests/capi/fleets.hpp"

#include "base/files.hpp"
#include "base/yaml.hpp"
#include "catalog/pattern.hpp"
#include "fleet/load/load.hpp"
#include "gitops/capi/objects.hpp"
#include "nodeconfig/talos/machine_config.hpp"
#include "secrets/stores.hpp"
#include "tests/support/paths.hpp"

namespace slipway::capi {

fleet::Fleet example_with(const std::string& changes) {
  Value file = parse_yaml(read_file(test::source_path("examples/cluster-api.yaml")));
  catalog::merge_into(file, parse_yaml(changes));
  return fleet::load_text(secrets::fleet_schema(), to_yaml(file), {},
                          test::source_path("tests/gitops/fleets/fleet.yaml"));
}

fleet::Fleet elaborate_example() {
  return example_with(R"(
    proxmox: {vmids: 500-599, pool: kubernetes, tls: {ca: ca.pem}}
    gitops: {engine: flux}
    mirrors:
      tls: {ca: ca.pem}
      registries: {docker.io: ["https://mirror.example.net/v2/hub"], "*": ["https://all.example.net"]}
    components:
      capi-operator: {runOn: controlPlane}
    clusters:
      edge:
        engine: flux
        network: {mtu: 1400}
        workers:
          burst: {autoscale: {min: 1, max: 5}, taints: ["burst=yes:NoSchedule"], labels: {tier: spot}}
      lab1:
        sshKeys: [{env: SSH_KEY}]
        network:
          nodes: 192.168.4.31-192.168.4.90
          endpoint: api.lab1.example.net
          certSANs: [lab1.example.net]
          ntp: [time.example.net]
        cloudInit:
          bootcmd: [[echo, "it's up"]]
          runcmd: ["echo ${#PATH} '{{ not jinja }}'"]
          write_files: [{path: /etc/motd, content: "hello\n", permissions: "0644", append: true}]
        controlPlane: {count: 3, hosts: [pv1-1, pv1-2], taints: ["own=yes:NoExecute"]}
        workers:
          fixed: {count: 3, maxUnavailable: 2, labels: {node-role.kubernetes.io/worker: ""}}
        components:
          proxmox-ccm: {}
          nfs: {server: nas.example.net, path: /export})");
}

std::vector<Value> objects_of(const fleet::Fleet& fleet, const std::string& cluster) {
  return machine_objects(fleet, *fleet.find_cluster(cluster));
}

Value find_object(const std::vector<Value>& objects, const std::string& kind,
                  const std::string& name) {
  for (const Value& object : objects) {
    if (object["kind"].text() == kind && object["metadata"]["name"].text().starts_with(name)) {
      return object;
    }
  }
  throw Error("no " + kind + " " + name);
}

std::vector<SecretData> sample_secrets(const fleet::Fleet& fleet, const std::string& cluster) {
  static const auto secrets = nodeconfig::generate_secrets(SystemClock().now(), 2048);
  const fleet::Cluster& spec = *fleet.find_cluster(cluster);
  Access access{secrets, "capi@pve!token", Secret("secret"), nodeconfig::unread_secret};
  access.ssh_keys.resize(spec.cloud_init.ssh_keys.size(), Secret("ssh-ed25519 AAAA"));
  return secrets_for(fleet, spec, access);
}

}  // namespace slipway::capi
