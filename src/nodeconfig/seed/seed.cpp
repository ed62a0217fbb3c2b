#include "nodeconfig/seed/seed.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/yaml.hpp"

namespace slipway::nodeconfig {
namespace {

Value describe_link(const Link& link, std::size_t index) {
  Value subnet = Value::map({{"type", link.address ? "static" : "dhcp4"}});
  if (link.address) {
    subnet.set("address", link.address->address.str());
    subnet.set("netmask", link.address->netmask().str());
  }
  if (link.gateway) subnet.set("gateway", link.gateway->str());
  Value entry = Value::map({{"type", "physical"},
                            {"name", fmt::format("eth{}", index)},
                            {"mac_address", link.mac},
                            {"subnets", Value::list({subnet})}});
  if (link.mtu) entry.set("mtu", *link.mtu);
  return entry;
}

// Version 1 is what Proxmox's own drive holds, so every guest that runs there reads it.
Value network_config(const fleet::NodeNetwork& network, const std::vector<Link>& links) {
  Value entries = Value::list();
  for (std::size_t i = 0; i < links.size(); ++i) entries.push(describe_link(links[i], i));
  Value resolver = Value::map({{"type", "nameserver"}, {"address", Value::list()}});
  for (const Ipv4 server : network.nameservers) resolver.at("address").push(server.str());
  if (!network.search_domain.empty()) resolver.at("search").push(network.search_domain);
  entries.push(std::move(resolver));
  return Value::map({{"version", 1}, {"config", entries}});
}

}  // namespace

Seed make_seed(const fleet::NodeNetwork& network, const fleet::Node& node, const NodeFacts& facts,
               const std::string& instance_id, Secret user_data) {
  // Talos would try to load an empty file for ever, with no API to say so.
  if (trim(user_data.reveal()).empty()) {
    throw Error(fmt::format("the first-boot config of {} is empty", node.name));
  }
  const Value meta_data = Value::map(
      {{"instance-id", instance_id}, {"hostname", node.name}, {"local-hostname", node.name}});
  return {std::move(user_data), to_yaml(meta_data),
          to_yaml(network_config(network, links_of(network, node, facts)))};
}

}  // namespace slipway::nodeconfig
