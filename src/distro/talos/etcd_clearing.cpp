#include "distro/talos/etcd_clearing.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/yaml.hpp"

namespace slipway::talos {
namespace {

/// With this flag etcd prints its version and opens no file.
constexpr const char* idle_flag = "version";

/// It needs no CNI and no API server.
constexpr const char* clearing_pod = R"(
apiVersion: v1
kind: Pod
metadata: {name: slipway-clear-etcd, namespace: kube-system}
spec:
  hostNetwork: true
  restartPolicy: OnFailure
  containers:
    - name: clear
      command: [rm, -rf, /var/lib/etcd/member]
      securityContext: {privileged: true}
      volumeMounts: [{name: etcd, mountPath: /var/lib/etcd}]
  volumes: [{name: etcd, hostPath: {path: /var/lib/etcd}}]
)";

bool is_clearing_pod(const Value& pod) { return pod["metadata"]["name"] == "slipway-clear-etcd"; }

}  // namespace

std::vector<std::string> stores_in_var(const Client& client) {
  // As deep as /var/system/overlays/opt-diff/local-path-provisioner/pvc-*.
  constexpr int depth = 4;
  std::vector<std::string> found = client.folders("/var/lib", depth);
  for (const std::string& top : client.folders("/var", 1)) {
    if (is_one_of(top, {"/var", "/var/lib", "/var/log", "/var/mnt", "/var/run"})) continue;
    for (std::string& folder : client.folders(top, depth)) found.push_back(std::move(folder));
  }
  std::erase_if(found, [](const std::string& folder) {
    const std::string name = folder.substr(folder.rfind('/') + 1);
    return !name.starts_with("mon-") && !name.starts_with("pvc-");
  });
  return found;
}

bool has_etcd_data(const Client& client) {
  return is_one_of("/var/lib/etcd/member", client.folders("/var/lib", 2));
}

bool clears_etcd(const nodeconfig::MachineConfig& config) {
  return std::ranges::any_of(config.main["machine"]["pods"].items(), is_clearing_pod);
}

nodeconfig::MachineConfig with_etcd_clearing(nodeconfig::MachineConfig config,
                                             const std::string& image) {
  Value pod = parse_yaml(clearing_pod);
  pod.at("spec").at("containers").edit_items().front().set("image", image);
  config.main.at("machine").at("pods").push(std::move(pod));
  config.main.at("cluster").at("etcd").at("extraArgs").set(idle_flag, "true");
  return config;
}

nodeconfig::MachineConfig without_etcd_clearing(nodeconfig::MachineConfig config) {
  Value& machine = config.main.at("machine");
  std::erase_if(machine.at("pods").edit_items(), is_clearing_pod);
  if (machine["pods"].empty()) machine.erase("pods");
  Value& etcd = config.main.at("cluster").at("etcd");
  etcd.at("extraArgs").erase(idle_flag);
  if (etcd["extraArgs"].empty()) etcd.erase("extraArgs");
  return config;
}

}  // namespace slipway::talos
