#pragma once

// The nocloud platform: what a node reads from its cloud-init drive, its ISO or its SMBIOS serial.

#include <functional>
#include <optional>
#include <string>

#include "lab/machine/hardware.hpp"

namespace slipway::lab::talos {

/// The body at a URL. Throws Error.
using Download = std::function<std::string(const std::string& url)>;

struct Seed {
  /// Unset where there is none, or only a `#cloud-config`.
  std::optional<std::string> machine_config;
  /// From `#include`, to be fetched once the network is up.
  std::string config_url;
  /// `hostname` and `network`; null without a network-config, as Talos then ignores meta-data too.
  Value platform;
};

/// Throws Error for a seed that Talos would go on trying to read.
Seed read_seed(const Hardware& hardware, const Download& download);

}  // namespace slipway::lab::talos
