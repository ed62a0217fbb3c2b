#pragma once

// From NICs, platform data and the machine config to the addresses that a node asks for.

#include <optional>
#include <string>
#include <vector>

#include "lab/network/network.hpp"
#include "lab/talos/machine_config.hpp"

namespace slipway::lab::talos {

struct Link {
  /// "eth0" where the kernel is told not to rename links, else "ens18".
  std::string name;
  Nic nic;
  std::string bus_path;
  std::vector<std::string> aliases;
  std::vector<Cidr> addresses;
  bool uses_dhcp = false;
  /// Something names it, so it gets no DHCP by default.
  bool is_configured = false;

  /// What a selector sees.
  [[nodiscard]] Value variables() const;
};

struct LinkPlan {
  std::vector<Link> links;
  /// A static default route, which wins over a lease's.
  std::optional<Ipv4> gateway;
  std::optional<Binding> vip;
};

/// `platform` is a nocloud network-config of either version, or null. So may `config` be.
LinkPlan plan_links(const std::vector<Nic>& nics, bool has_kernel_names, const Value& platform,
                    const MachineConfig* config);

/// The first address that the list of subnets allows; `!` excludes one, and none allows all.
std::optional<Ipv4> pick_address(const std::vector<Ipv4>& addresses, const Value& subnets);

}  // namespace slipway::lab::talos
