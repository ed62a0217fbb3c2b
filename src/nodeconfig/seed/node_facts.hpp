#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/ipv4.hpp"
#include "fleet/cluster.hpp"

namespace slipway::nodeconfig {

struct NicFacts {
  std::string mac;
  /// Needed when the NIC has a subnet.
  std::optional<Ipv4> address = {};
};

/// What was assigned to a node once, and does not follow from the fleet file.
struct NodeFacts {
  /// The Proxmox host.
  std::string host;
  /// Of the first NIC. The address is needed unless the cluster uses DHCP.
  std::string mac;
  std::optional<Ipv4> address = {};
  /// One for each further NIC and each data disk, by name. The boot disk is in slot 0.
  std::map<std::string, NicFacts> nics = {};
  std::map<std::string, int> disk_slots = {};
  /// Talos: the id that the Image Factory answered with. Empty means the computed one.
  std::string schematic_id = {};
};

/// One NIC as the guest is to set it up.
struct Link {
  /// In lower case, as Linux reports it.
  std::string mac;
  /// None means DHCP.
  std::optional<Cidr> address = {};
  std::optional<Ipv4> gateway = {};
  std::optional<int> mtu = {};
};

/// The first NIC, then the further ones by name. Throws Error if the facts lack one.
std::vector<Link> links_of(const fleet::Cluster& cluster, const fleet::Node& node,
                           const NodeFacts& facts);

}  // namespace slipway::nodeconfig
