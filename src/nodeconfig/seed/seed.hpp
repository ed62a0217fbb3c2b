#pragma once

// The NoCloud seed: three files on a CD labelled `cidata`, read by Talos and by cloud-init.

#include <string>

#include "base/secret.hpp"
#include "nodeconfig/seed/node_facts.hpp"

namespace slipway::nodeconfig {

struct Seed {
  Secret user_data;
  std::string meta_data;
  std::string network_config;
};

/// `user_data` is a Talos machine config or a cloud-config. `instance_id` must differ for each
/// VM, and stay the same for one: its SMBIOS UUID does.
Seed make_seed(const fleet::NodeNetwork& network, const fleet::Node& node, const NodeFacts& facts,
               const std::string& instance_id, Secret user_data);

/// An ISO 9660 image. It holds the time of writing.
Secret seed_iso(const Seed& seed);
}  // namespace slipway::nodeconfig
