#pragma once

// Both checks throw Error with every problem that they find, in Talos's words.

#include "base/error.hpp"
#include "base/version.hpp"
#include "lab/talos/machine_config.hpp"

namespace slipway::lab::talos {

/// The config is sound, but does not fit this node.
class RuntimeValidationError : public Error {
 public:
  using Error::Error;
};

/// What `talosctl validate` checks. `needs_install` is its metal mode, as opposed to cloud.
void validate(const MachineConfig& config, bool needs_install);

/// What only a node checks: that Kubernetes fits its own version.
void validate_kubernetes_versions(const MachineConfig& config, const Version& talos);

/// Whether Talos 1.`minor` must reboot to go from one config to the other.
bool needs_reboot(const MachineConfig& from, const MachineConfig& to, int minor);

/// The changed lines and their neighbours. Like the real one, it can show secrets.
std::string describe_difference(const MachineConfig& from, const MachineConfig& to);

}  // namespace slipway::lab::talos
