#include "resources/vm/privileges.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::vm {
namespace {

struct Need {
  /// The role that the advice creates. It has every privilege needed at its path, because an ACL
  /// replaces what the path inherited.
  std::string role;
  std::set<std::string> privileges;
  /// Paths to ask about; a privilege at any of them will do. Empty means the path itself.
  std::vector<std::string> asked_at = {};
};

/// By ACL path.
using Needs = std::map<std::string, Need>;

std::string shell_quoted(const std::string& text) {
  return "'" + replace_all(text, "'", "'\\''") + "'";
}

void add(Needs& needs, const std::string& path, Need need) {
  Need& entry = needs.try_emplace(path, need).first->second;
  entry.privileges.merge(need.privileges);
}

void add_vm_needs(Needs& needs, const Spec& spec, int major) {
  const fleet::ProxmoxSettings& proxmox = spec.fleet.proxmox;
  Need need{"SlipwayVMs",
            {"VM.Allocate", "VM.Audit", "VM.Config.CDROM", "VM.Config.CPU", "VM.Config.Cloudinit",
             "VM.Config.Disk", "VM.Config.HWType", "VM.Config.Memory", "VM.Config.Network",
             "VM.Config.Options", "VM.PowerMgmt"},
            {"/vms"}};
  if (spec.cluster.network.addressing == fleet::Addressing::dhcp) {
    need.privileges.insert(major >= 9 ? "VM.GuestAgent.Audit" : "VM.Monitor");
  }
  if (proxmox.vmids) need.asked_at.push_back(fmt::format("/vms/{}", proxmox.vmids->first));
  if (!proxmox.pool.empty()) need.asked_at.push_back("/pool/" + proxmox.pool);
  add(needs, proxmox.pool.empty() ? "/vms" : need.asked_at.back(), need);
  if (spec.node.machine.vm.contains("startup")) add(needs, "/", {"SlipwayRoot", {"Sys.Modify"}});
}

void add_device_needs(Needs& needs, const Spec& spec, const std::set<std::string>& vnets) {
  add(needs, "/storage/" + spec.fleet.proxmox.image_storage,
      {"SlipwayImages", {"Datastore.Allocate", "Datastore.AllocateTemplate", "Datastore.Audit"}});
  for (const fleet::DataDisk& disk : spec.disks()) {
    add(needs, "/storage/" + disk.storage,
        {"SlipwayDisks", {"Datastore.AllocateSpace", "Datastore.Audit"}});
  }
  for (const fleet::Nic& nic : spec.nics()) {
    // A vnet's zone is not ours to know, and one that can be seen is usually one that can be used.
    if (vnets.contains(nic.bridge)) continue;
    const std::string path = "/sdn/zones/localnetwork/" + nic.bridge;
    add(needs, nic.vlan ? fmt::format("{}/{}", path, *nic.vlan) : path,
        {"SlipwayNetwork", {"SDN.Use"}});
  }
  for (const fleet::PciDevice& device : spec.node.machine.pci) {
    add(needs, "/mapping/pci/" + device.mapping, {"SlipwayDevices", {"Mapping.Use"}});
  }
}

/// One of the hosts that the nodes may use, or "" if none is online.
std::string sample_host(const proxmox::Listing& listing, const Spec& spec) {
  for (const proxmox::Host& host : listing.hosts) {
    if (host.is_online && (spec.node.hosts.empty() || is_one_of(host.name, spec.node.hosts))) {
      return host.name;
    }
  }
  return {};
}

std::set<std::string> vnets_on(proxmox::Api& api, const std::string& host) {
  std::set<std::string> vnets;
  try {
    for (const proxmox::Bridge& bridge : proxmox::list_bridges(api, host)) {
      if (bridge.is_vnet) vnets.insert(bridge.name);
    }
  } catch (const proxmox::ApiError&) {
    // The check of that host's network reports it.
  }
  return vnets;
}

std::vector<std::string> missing_at(proxmox::Api& api, const std::string& path, const Need& need) {
  std::vector<std::string> missing(need.privileges.begin(), need.privileges.end());
  for (const std::string& asked : need.asked_at.empty() ? std::vector{path} : need.asked_at) {
    if (missing.empty()) break;
    const std::set<std::string> held = proxmox::privileges_at(api, asked);
    std::erase_if(missing, [&](const std::string& privilege) { return held.contains(privilege); });
  }
  return missing;
}

std::string grant_lines(const Needs& lacking, const std::string& token) {
  std::map<std::string, std::set<std::string>> roles;
  for (const auto& [path, need] : lacking) {
    roles[need.role].insert(need.privileges.begin(), need.privileges.end());
  }
  std::string lines;
  for (const auto& [role, privileges] : roles) {
    lines += fmt::format("\npveum role add {} --privs '{}'", role,
                         join({privileges.begin(), privileges.end()}, ","));
  }
  // A token with privilege separation has only what both it and its user are given.
  for (const auto& [path, need] : lacking) {
    lines +=
        fmt::format("\npveum acl modify {} --roles {} --users {} --tokens {}", shell_quoted(path),
                    need.role, shell_quoted(token.substr(0, token.find('!'))), shell_quoted(token));
  }
  return lines;
}

}  // namespace

engine::Diff check_privileges(Inventory& inventory, const std::vector<Spec>& specs) {
  if (specs.empty()) return {};
  proxmox::Api& api = inventory.api();
  const int major = api.get("/version")["release"].to_real().value_or(9) < 9 ? 8 : 9;
  const std::string host = sample_host(*inventory.listing(), specs.front());
  const std::set<std::string> vnets = host.empty() ? std::set<std::string>() : vnets_on(api, host);
  Needs needs;
  for (const Spec& spec : specs) {
    add_vm_needs(needs, spec, major);
    add_device_needs(needs, spec, vnets);
  }
  Need hosts{"SlipwayHosts", {"Sys.Audit"}, {host.empty() ? "/nodes" : "/nodes/" + host}};
  add(needs, "/nodes", hosts);

  Needs lacking;
  std::vector<std::string> missing;
  for (const auto& [path, need] : needs) {
    const std::vector<std::string> here = missing_at(api, path, need);
    if (here.empty()) continue;
    lacking[path] = need;
    missing.push_back(fmt::format("{} on {}", join(here, ", "), path));
  }
  if (missing.empty()) return {};
  // Without this the hosts cannot fetch images themselves, which is slower but works.
  if (lacking.contains("/nodes")) lacking["/nodes"].privileges.insert("Sys.AccessNetwork");
  return {.refusals = {Error(
              fmt::format("the token {} lacks {}", printable(api.token_id()), join(missing, "; ")),
              "as root on a Proxmox host, run the lines below (with `role modify` for a role that "
              "exists)" +
                  grant_lines(lacking, api.token_id()))}};
}

}  // namespace slipway::vm
