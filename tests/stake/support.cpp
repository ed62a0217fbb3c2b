#include "tests/stake/support.hpp"

#include "base/text.hpp"
#include "base/yaml.hpp"

namespace slipway::test {

std::string fleet_with(const std::string& cluster, const std::string& top) {
  return "version: 1\nname: site\n"
         "proxmox: {endpoint: 'https://pve.example.net:8006', storage: local-lvm}\n" +
         top + "\nclusters:\n  a: {network: {subnet: 10.1.0.0/24}, " + cluster + "}\n";
}

void plant(World& world, const std::string& documents) {
  lab::kube::Api api = world.kube("a");
  Value claim;
  for (Value object : parse_yaml_documents(documents)) {
    if (object["spec"].contains("claimRef"))
      object.at("spec").at("claimRef").set("uid", claim["metadata"]["uid"]);
    claim = api.create(object);
    world.pass(2s);
  }
}

Outcome apply_with(World& world, const Words& flags) {
  Words words = {"apply", "--yes"};
  words.insert(words.end(), flags.begin(), flags.end());
  return world.run(words);
}

std::string volume(const std::string& name, const std::string& keys) {
  return "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + name +
         "}, spec: {storageClassName: none}}\n"
         "---\n{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-" +
         name + "}, spec: {claimRef: {namespace: default, name: " + name + "}, " + keys + "}}\n";
}

std::string local_on(const std::string& node, const std::string& path) {
  return "local: {path: " + path +
         "}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: "
         "[{key: kubernetes.io/hostname, operator: In, values: [" +
         node + "]}]}]}}";
}

std::string pod_on(const std::string& node, const std::string& metadata,
                   const std::string& source) {
  return "---\n{apiVersion: v1, kind: Pod, metadata: {" + metadata + "}, spec: {nodeName: " + node +
         ", containers: [{name: main, image: main}], volumes: [{name: data, " + source + "}]}}\n";
}

std::string definition(const std::string& api_version, const std::string& kind) {
  const Words parts = split(api_version, '/');
  const std::string plural = to_lower(kind) + "s";
  return "---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: "
         "{name: " +
         plural + "." + parts[0] + "}, spec: {group: " + parts[0] +
         ", scope: Namespaced, names: {kind: " + kind + ", plural: " + plural +
         "}, versions: [{name: " + parts[1] + ", served: true, storage: true}]}}\n";
}

std::string database(const std::string& when_deleted) {
  return R"(---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: example.net/db}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: )" +
         when_deleted + "}\n";
}

}  // namespace slipway::test
