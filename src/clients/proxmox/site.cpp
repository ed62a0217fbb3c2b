#include "clients/proxmox/site.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "clients/proxmox/property_string.hpp"

namespace slipway::proxmox {
namespace {

int small(const Value& number) { return static_cast<int>(number.to_int().value_or(0)); }

std::string host_path(const std::string& host) { return "/nodes/" + percent_encode(host); }

/// An answer that is no list must not pass for an empty one.
std::vector<Value> get_list(Api& api, const std::string& path, const Parameters& parameters = {}) {
  Value reply = api.get(path, parameters);
  if (!reply.is_list()) throw Error(fmt::format("Proxmox's answer to GET {} is not a list", path));
  return std::move(reply.edit_items());
}

}  // namespace

const Host* Listing::find_host(const std::string& name) const {
  const auto found = std::ranges::find(hosts, name, &Host::name);
  return found != hosts.end() ? &*found : nullptr;
}

const Guest* Listing::find_guest(int vmid) const {
  const auto found = std::ranges::lower_bound(guests, vmid, {}, &Guest::vmid);
  return found != guests.end() && found->vmid == vmid ? &*found : nullptr;
}

bool Bridge::passes(int vlan) const {
  const std::vector<std::string> ranges = split_list(vlans);
  return ranges.empty() || std::ranges::any_of(ranges, [&](const std::string& range) {
           const std::vector<std::string> ends = split(range, '-');
           return parse_int(ends.front()) <= vlan && vlan <= parse_int(ends.back());
         });
}

Listing list_site(Api& api) {
  Listing listing;
  for (const Value& row : get_list(api, "/cluster/resources")) {
    const std::string& type = row["type"].text();
    const Bytes memory = row["maxmem"].to_int().value_or(0);
    if (type == "node") {
      listing.hosts.push_back(
          {row["node"].text(), row["status"].text() == "online", memory, small(row["maxcpu"])});
    } else if (type == "qemu" || type == "lxc") {
      listing.guests.push_back({small(row["vmid"]), row["node"].text(), type == "lxc",
                                printable(row["name"].text()), split_list(row["tags"].text()),
                                row["status"].text() == "stopped", row["template"].is_true(),
                                memory});
    }
  }
  std::ranges::sort(listing.hosts, {}, &Host::name);
  std::ranges::sort(listing.guests, {}, &Guest::vmid);
  return listing;
}

int next_free_vmid(Api& api) { return static_cast<int>(api.get("/cluster/nextid").as_int()); }

bool is_vmid_free(Api& api, int vmid) {
  try {
    return api.get("/cluster/nextid", {{"vmid", std::to_string(vmid)}}).as_int() == vmid;
  } catch (const ApiError& error) {
    if (contains(error.what(), "already exists")) return false;
    throw;
  }
}

bool has_quorum(Api& api) {
  return std::ranges::none_of(get_list(api, "/cluster/status"), [](const Value& row) {
    return row["type"].text() == "cluster" && !row["quorate"].is_true();
  });
}

Release host_release(Api& api, const std::string& host) {
  // As in "pve-manager/8.4.1/2a5fa54a8503f96d".
  const std::string text = api.get(host_path(host) + "/status")["pveversion"].text();
  const std::vector<std::string> numbers =
      split(replace_all(text.substr(text.find('/') + 1), "-", "."), '.');
  if (numbers.size() < 2 || !parse_int(numbers[0])) {
    throw Error(
        fmt::format("cannot read the Proxmox version of {}: \"{}\"", host, printable(text)));
  }
  return {small(numbers[0]), small(numbers[1])};
}

std::vector<Storage> list_storages(Api& api, const std::string& host) {
  std::vector<Storage> storages;
  for (const Value& row : get_list(api, host_path(host) + "/storage")) {
    storages.push_back({row["storage"].text(), row["type"].text(),
                        split_list(row["content"].text()), row["shared"].is_true(),
                        row["active"].is_true() && row["enabled"].to_bool().value_or(true),
                        row["avail"].to_int().value_or(0)});
  }
  std::ranges::sort(storages, {}, &Storage::name);
  return storages;
}

std::vector<Bridge> list_bridges(Api& api, const std::string& host) {
  std::vector<Bridge> bridges;
  for (const Value& row : get_list(api, host_path(host) + "/network", {{"type", "any_bridge"}})) {
    const std::string& type = row["type"].text();
    bridges.push_back(
        {row["iface"].text(), type == "vnet",
         row["bridge_vlan_aware"].is_true() || type == "OVSBridge",
         !split_list(row["bridge_ports"].text()).empty() && row["bridge_ports"].text() != "none",
         row["bridge_vids"].text()});
  }
  std::ranges::sort(bridges, {}, &Bridge::name);
  return bridges;
}

std::vector<PciMapping> list_pci_mappings(Api& api) {
  std::vector<PciMapping> mappings;
  for (const Value& row : get_list(api, "/cluster/mapping/pci")) {
    PciMapping& mapping = mappings.emplace_back(PciMapping{row["id"].text(), {}});
    for (const Value& device : row["map"].items()) {
      mapping.hosts.push_back(PropertyString::parse(device.text()).get("node"));
    }
  }
  return mappings;
}

std::set<std::string> privileges_at(Api& api, const std::string& path) {
  const Value reply = api.get("/access/permissions", {{"path", path}});
  std::set<std::string> privileges;
  // The key is the grant; its value only says whether it propagates.
  for (const Value::Entry& privilege : reply[path].entries()) privileges.insert(privilege.key);
  return privileges;
}

std::vector<std::string> split_list(const std::string& text) {
  std::vector<std::string> items = split(replace_all(replace_all(text, ";", ","), " ", ","), ',');
  std::erase(items, "");
  return items;
}

}  // namespace slipway::proxmox
