#pragma once

#include <string>

#include "fleet/model/pool.hpp"
#include "nodeconfig/talos/config.hpp"
#include "nodeconfig/talos/secrets.hpp"

namespace slipway::nodeconfig {

struct BaseSettings {
  /// A Talos minor.
  int contract = 0;
  fleet::Role role = fleet::Role::worker;
  std::string cluster_name;
  /// The Kubernetes API's URL.
  std::string endpoint;
  Version kubernetes;
  std::string install_disk;
  std::string installer;
};

/// What `talosctl gen config` gives. Talos freezes this for each contract, and so must we: a
/// change here would show in the plan of every cluster.
MachineConfig base_config(const BaseSettings& settings, const TalosSecrets& secrets);

}  // namespace slipway::nodeconfig
