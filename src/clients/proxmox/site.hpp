#pragma once

// What the Proxmox cluster has: hosts, guests, storages, bridges. Proxmox silently leaves out of
// every list whatever the token may not audit.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/ipv4.hpp"
#include "clients/proxmox/api.hpp"

namespace slipway::proxmox {

struct Host {
  std::string name;
  bool is_online = false;
  /// Both 0 when the token may not see them.
  Bytes memory = 0;
  int cpus = 0;
  Bytes memory_in_use = 0;
  /// A host that is neither online nor offline sends no status, while its guests may run on.
  bool is_offline = false;

  /// Completes "the host ...", for one that is not online.
  [[nodiscard]] std::string trouble() const;
};

/// A VM or a container. Its name, status and memory are sampled, so may be missing or stale.
struct Guest {
  int vmid = 0;
  std::string host;
  bool is_container = false;
  std::string name;
  std::vector<std::string> tags;
  bool is_stopped = false;
  bool is_template = false;
  Bytes memory = 0;
  Bytes memory_in_use = 0;
  bool is_ha_resource = false;
};

struct Listing {
  /// Sorted by name, and by VMID.
  std::vector<Host> hosts;
  std::vector<Guest> guests;

  [[nodiscard]] const Host* find_host(const std::string& name) const;
  [[nodiscard]] const Guest* find_guest(int vmid) const;
};

struct Storage {
  std::string name;
  std::string type;
  std::vector<std::string> content;
  bool is_shared = false;
  bool is_active = false;
  Bytes available = 0;
};

struct Bridge {
  std::string name;
  bool is_vnet = false;
  bool is_vlan_aware = false;
  bool has_ports = false;
  /// As in "2-100 200"; empty for all.
  std::string vlans;
  /// 0 when the bridge states none.
  int mtu = 0;

  [[nodiscard]] bool passes(int vlan) const;
};

struct PveVersion {
  int major = 0;
  int minor = 0;
  auto operator<=>(const PveVersion&) const = default;
};

struct HostStatus {
  PveVersion release;
  /// As in /proc/cpuinfo.
  std::vector<std::string> cpu_flags;
};

Listing list_site(Api& api);
/// Nothing is reserved. Unlike the listing, these two ignore permissions.
int next_free_vmid(Api& api);
bool is_vmid_free(Api& api, int vmid);
/// True for a host that is in no cluster.
bool has_quorum(Api& api);
HostStatus host_status(Api& api, const std::string& host);
std::vector<Storage> list_storages(Api& api, const std::string& host);
std::vector<Bridge> list_bridges(Api& api, const std::string& host);
/// The token's own, at an ACL path.
std::set<std::string> privileges_at(Api& api, const std::string& path);
/// Splits on any of Proxmox's list separators.
std::vector<std::string> split_list(const std::string& text);

/// A host's own place on a network.
struct HostAddress {
  std::string host;
  /// A bridge, a VLAN or a port.
  std::string interface;
  Cidr address;
  std::optional<Ipv4> gateway;
};

std::vector<HostAddress> list_addresses(Api& api, const std::string& host);

}  // namespace slipway::proxmox
