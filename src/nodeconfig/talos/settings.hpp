#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fleet/model/fleet.hpp"
#include "nodeconfig/seed/node_facts.hpp"
#include "nodeconfig/talos/base_config.hpp"

namespace slipway::nodeconfig {

/// All that slipway decides for a Talos node, in the terms of no config layout.
struct NodeSettings {
  BaseSettings base;
  Version talos;
  std::vector<std::string> kernel_args;
  fleet::Network network;
  fleet::Mirrors mirrors;
  fleet::NodeNeeds needs;
  bool is_schedulable = false;
  /// A map, in the order in which they are written.
  Value labels = {};
  Value annotations = {};
  std::vector<fleet::Taint> taints = {};
  /// By name, the link of each disk that is mounted under /var/mnt.
  std::map<std::string, std::string> volumes = {};

  fleet::Encryption encryption = fleet::Encryption::none;

  // A pool's config leaves these to each node.
  std::string hostname = {};
  std::vector<Link> links = {};
};

}  // namespace slipway::nodeconfig
