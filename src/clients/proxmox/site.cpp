#include "clients/proxmox/site.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "clients/proxmox/replies.hpp"

namespace slipway::proxmox {
namespace {

constexpr const char* listing_path = "/cluster/resources";
constexpr std::int64_t largest_vmid = 999'999'999;

/// 0 for what is missing, or can be neither a VMID nor a count.
int small(const Value& field) {
  const std::int64_t number = field.to_int().value_or(0);
  return number > 0 && number <= largest_vmid ? static_cast<int>(number) : 0;
}

std::string host_path(const std::string& host) { return "/nodes/" + percent_encode(host); }

Guest read_guest(const Value& row) {
  const int vmid = small(row["vmid"]);
  if (vmid == 0 || row["node"].text().empty()) throw_unexpected(listing_path);
  return {vmid,
          row["node"].text(),
          row["type"].text() == "lxc",
          printable(row["name"].text()),
          split_list(row["tags"].text()),
          row["status"].text() == "stopped",
          row["template"].is_true(),
          size_in(row["maxmem"]),
          size_in(row[row.contains("memhost") ? "memhost" : "mem"]),
          row.contains("hastate")};
}

}  // namespace

std::string Host::trouble() const {
  return is_offline ? "is offline" : "reports no status (its pvestatd may be stuck)";
}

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
  for (const Value rows = get_rows(api, listing_path, "type"); const Value& row : rows.items()) {
    const std::string& type = row["type"].text();
    if (type == "node") {
      if (row["node"].text().empty()) throw_unexpected(listing_path);
      listing.hosts.push_back({row["node"].text(), row["status"].text() == "online",
                               size_in(row["maxmem"]), small(row["maxcpu"]), size_in(row["mem"]),
                               row["status"].text() == "offline"});
    } else if (type == "qemu" || type == "lxc") {
      listing.guests.push_back(read_guest(row));
    }
  }
  // Hosts are listed whatever the token may see.
  if (listing.hosts.empty()) throw_unexpected(listing_path);
  std::ranges::sort(listing.hosts, {}, &Host::name);
  std::ranges::sort(listing.guests, {}, &Guest::vmid);
  return listing;
}

int next_free_vmid(Api& api) {
  const int vmid = small(api.get("/cluster/nextid"));
  if (vmid == 0) throw_unexpected("/cluster/nextid");
  return vmid;
}

bool is_vmid_free(Api& api, int vmid) {
  try {
    if (small(api.get("/cluster/nextid", {{"vmid", std::to_string(vmid)}})) == vmid) return true;
    throw_unexpected("/cluster/nextid");
  } catch (const ApiError& error) {
    if (contains(error.what(), "already exists")) return false;
    throw;
  }
}

bool has_quorum(Api& api) {
  const Value rows = get_rows(api, "/cluster/status", "type");
  return std::ranges::none_of(rows.items(), [](const Value& row) {
    return row["type"].text() == "cluster" && !row["quorate"].is_true();
  });
}

HostStatus host_status(Api& api, const std::string& host) {
  const Value status = api.get(host_path(host) + "/status");
  // As in "pve-manager/8.4.1/2a5fa54a8503f96d".
  const std::string text = status["pveversion"].text();
  const std::vector<std::string> numbers =
      split(replace_all(text.substr(text.find('/') + 1), "-", "."), '.');
  if (numbers.size() < 2 || !parse_int(numbers[0])) {
    throw Error(
        fmt::format("cannot read the Proxmox version of {}: \"{}\"", host, printable(text)));
  }
  return {{small(numbers[0]), small(numbers[1])}, split_list(status["cpuinfo"]["flags"].text())};
}

std::vector<Storage> list_storages(Api& api, const std::string& host) {
  std::vector<Storage> storages;
  const Value rows = get_rows(api, host_path(host) + "/storage", "storage");
  for (const Value& row : rows.items()) {
    storages.push_back({row["storage"].text(), row["type"].text(),
                        split_list(row["content"].text()), row["shared"].is_true(),
                        row["active"].is_true() && row["enabled"].to_bool().value_or(true),
                        size_in(row["avail"])});
  }
  std::ranges::sort(storages, {}, &Storage::name);
  return storages;
}

std::vector<HostAddress> list_addresses(Api& api, const std::string& host) {
  std::vector<HostAddress> addresses;
  const Value rows = get_rows(api, host_path(host) + "/network", "iface");
  for (const Value& row : rows.items()) {
    if (const auto address = Cidr::parse(row["cidr"].text()))
      addresses.push_back(
          {host, row["iface"].text(), *address, Ipv4::parse(row["gateway"].text())});
  }
  return addresses;
}

std::vector<Bridge> list_bridges(Api& api, const std::string& host) {
  std::vector<Bridge> bridges;
  const Value rows = get_rows(api, host_path(host) + "/network", "iface", {{"type", "any_bridge"}});
  for (const Value& row : rows.items()) {
    const std::string& type = row["type"].text();
    bridges.push_back(
        {row["iface"].text(), type == "vnet",
         row["bridge_vlan_aware"].is_true() || row["vlanaware"].is_true() || type == "OVSBridge",
         !split_list(row["bridge_ports"].text()).empty() && row["bridge_ports"].text() != "none",
         row["bridge_vids"].text(), small(row["mtu"])});
  }
  std::ranges::sort(bridges, {}, &Bridge::name);
  return bridges;
}

std::set<std::string> privileges_at(Api& api, const std::string& path) {
  const Value reply = api.get("/access/permissions", {{"path", path}});
  if (!reply.is_map()) throw_unexpected("/access/permissions");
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
