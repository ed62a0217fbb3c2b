#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/ipv4.hpp"
#include "fleet/model/cluster.hpp"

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
std::vector<Link> links_of(const fleet::NodeNetwork& network, const fleet::Node& node,
                           const NodeFacts& facts);

/// The link by which the guest knows the disk in Proxmox's slot `scsi<slot>`.
std::string disk_link(int slot);

/// What Kubernetes does not let a node keep up to date on itself.
struct ApiSettings {
  /// Such as node-role.kubernetes.io/worker. These are not in the config.
  std::map<std::string, std::string> labels;
  /// All of them: the node registers with its taints, but can never change them.
  std::vector<fleet::Taint> taints;
};

}  // namespace slipway::nodeconfig
