#include "nodeconfig/seed/node_facts.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::nodeconfig {
namespace {

Link make_link(const std::string& place, const NicFacts& facts, const std::optional<Cidr>& subnet,
               std::optional<int> mtu) {
  if (facts.mac.empty()) throw Error(fmt::format("{} has not been given a MAC address", place));
  Link link{.mac = to_lower(facts.mac), .mtu = mtu};
  if (!subnet) return link;
  if (!facts.address) throw Error(fmt::format("{} has not been given an address", place));
  if (!subnet->contains(*facts.address)) {
    throw Error(fmt::format("{} has the address {}, which is outside {}", place,
                            facts.address->str(), subnet->str()),
                "put the subnet back in the fleet file");
  }
  link.address = Cidr{*facts.address, subnet->prefix};
  return link;
}

}  // namespace

std::vector<Link> links_of(const fleet::NodeNetwork& network, const fleet::Node& node,
                           const NodeFacts& facts) {
  const bool is_static = network.addressing == fleet::Addressing::static_addresses;
  std::vector<Link> links = {make_link(node.name, {facts.mac, facts.address},
                                       is_static ? std::optional(network.subnet) : std::nullopt,
                                       network.mtu)};
  if (is_static) links.front().gateway = network.gateway;
  for (const fleet::Nic& nic : node.machine.nics) {
    const auto found = facts.nics.find(nic.name);
    links.push_back(make_link(fmt::format("NIC {} of {}", nic.name, node.name),
                              found == facts.nics.end() ? NicFacts{} : found->second, nic.subnet,
                              nic.mtu));
  }
  return links;
}

std::string disk_link(int slot) {
  return fmt::format("/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-scsi{}", slot);
}

}  // namespace slipway::nodeconfig
