#pragma once

// What a machine config asks of Kubernetes.

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "lab/kube/config.hpp"
#include "lab/talos/machine_config.hpp"
#include "lab/talos/seed.hpp"

namespace slipway::lab::talos {

kube::ClusterConfig cluster_config(const MachineConfig& config);

/// The part that does not depend on the machine.
kube::Kubelet kubelet_settings(const MachineConfig& config);

struct ControlPlanePod {
  std::string_view name;
  /// Its section of the config.
  std::string_view path;
  /// The resource whose version its `talos.dev/config-version` annotation follows.
  std::string_view resource_type;

  [[nodiscard]] std::string image(const MachineConfig& config) const;
  [[nodiscard]] Value manifest(const MachineConfig& config, int config_version) const;
};

inline constexpr std::array<ControlPlanePod, 3> control_plane_pods = {{
    {"kube-apiserver", "cluster.apiServer", "APIServerConfigs.kubernetes.talos.dev"},
    {"kube-controller-manager", "cluster.controllerManager",
     "ControllerManagerConfigs.kubernetes.talos.dev"},
    {"kube-scheduler", "cluster.scheduler", "SchedulerConfigs.kubernetes.talos.dev"},
}};

struct Manifest {
  /// As in "10-kube-proxy".
  std::string id;
  std::vector<Value> objects;
};

inline constexpr std::string_view flannel_manifest = "05-flannel";

/// Sorted by id. One that cannot be fetched or read is left out, and named in `failures`.
std::vector<Manifest> bootstrap_manifests(const MachineConfig& config, const Download& download,
                                          std::vector<std::string>& failures);

/// With a new administrator's certificate.
std::string admin_kubeconfig(const MachineConfig& config, Time now);

}  // namespace slipway::lab::talos
