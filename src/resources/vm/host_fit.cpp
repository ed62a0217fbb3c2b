#include "resources/vm/host_fit.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::vm {
namespace {

constexpr proxmox::Release first_with_import{8, 4};

template <typename Named>
std::string names_of(const std::vector<Named>& things) {
  std::vector<std::string> names;
  names.reserve(things.size());
  for (const Named& thing : things) names.push_back(thing.name);
  return names.empty() ? "none" : printable(join(names, ", "));
}

std::optional<std::string> storage_problem(const HostFacts& facts, const std::string& name,
                                           const std::string& content) {
  const proxmox::Storage* storage = facts.find_storage(name);
  if (storage == nullptr) {
    return fmt::format("has no storage \"{}\" (it has {})", name, names_of(facts.storages));
  }
  if (!storage->is_active) return fmt::format("has the storage \"{}\" offline", name);
  if (content.empty() || is_one_of(content, storage->content)) return std::nullopt;
  return fmt::format("does not allow `{}` content on the storage \"{}\"", content, name);
}

}  // namespace

std::vector<std::string> candidate_hosts(const proxmox::Listing& listing, const fleet::Node& node) {
  if (!node.hosts.empty()) return node.hosts;
  std::vector<std::string> all;
  all.reserve(listing.hosts.size());
  for (const proxmox::Host& host : listing.hosts) all.push_back(host.name);
  return all;
}

std::optional<std::string> why_unfit(Inventory& inventory, const Spec& spec,
                                     const std::string& host) {
  const auto listing = inventory.listing();
  const proxmox::Host* found = listing->find_host(host);
  if (found == nullptr) {
    return fmt::format("is not one of Proxmox's hosts ({})", names_of(listing->hosts));
  }
  if (!found->is_online) return "is offline";
  const fleet::Machine& machine = spec.node.machine;
  if (found->cpus > 0 && machine.cores > found->cpus) {
    return fmt::format("has only {} of the {} cores", found->cpus, machine.cores);
  }
  for (const fleet::PciDevice& device : machine.pci) {
    if (std::ranges::none_of(inventory.pci_mappings(), [&](const proxmox::PciMapping& mapping) {
          return mapping.name == device.mapping && is_one_of(host, mapping.hosts);
        })) {
      return fmt::format("has no device for the PCI mapping \"{}\"", device.mapping);
    }
  }
  try {
    const HostFacts& facts = inventory.facts(host);
    for (const fleet::DataDisk& disk : spec.disks()) {
      if (auto problem = storage_problem(facts, disk.storage, "images")) return problem;
    }
    return storage_problem(facts, spec.fleet.proxmox.image_storage, "");
  } catch (const proxmox::ApiError& error) {
    if (error.cause() != proxmox::ApiError::Cause::host_unreachable) throw;
    return "does not answer";
  }
}

engine::Diff check_network(Inventory& inventory, const Spec& spec, const std::string& host) {
  const HostFacts& facts = inventory.facts(host);
  engine::Diff findings;
  for (const fleet::Nic& nic : spec.nics()) {
    const proxmox::Bridge* bridge = facts.find_bridge(nic.bridge);
    if (bridge == nullptr) {
      findings.refusals.emplace_back(
          fmt::format("host {} has no bridge \"{}\" (it has {})", host, nic.bridge,
                      names_of(facts.bridges)),
          "create the bridge there, name another, or leave that host out of `hosts`");
    } else if (!nic.vlan || bridge->is_vnet) {
      continue;
    } else if (!bridge->is_vlan_aware) {
      findings.warnings.push_back(
          fmt::format("{} on {} is not VLAN-aware, so for VLAN {} it needs a physical port",
                      nic.bridge, host, *nic.vlan));
    } else if (!bridge->passes(*nic.vlan)) {
      findings.refusals.emplace_back(
          fmt::format("{} on {} passes only the VLANs {}, so VLAN {} would never leave the host",
                      nic.bridge, host, printable(bridge->vlans), *nic.vlan),
          fmt::format("add {} to that bridge's bridge-vids", *nic.vlan));
    }
  }
  return findings;
}

std::string how_to_allow(Inventory& inventory, const Spec& spec, const std::string& host,
                         const std::string& content) {
  const HostFacts& facts = inventory.facts(host);
  if (content == "import" && facts.release < first_with_import)
    return "upgrade that host to Proxmox VE 8.4 or later";
  const proxmox::Storage* storage = facts.find_storage(spec.fleet.proxmox.image_storage);
  if (storage == nullptr || !is_one_of(storage->type, {"dir", "btrfs", "nfs", "cifs", "cephfs"}))
    return "set proxmox.imageStorage to a directory, NFS, CIFS or CephFS storage";
  // The command replaces the whole list.
  std::set<std::string> all(storage->content.begin(), storage->content.end());
  all.erase("none");
  all.insert(content);
  return fmt::format("as root on a Proxmox host, run `pvesm set {} --content {}`", storage->name,
                     printable(join({all.begin(), all.end()}, ",")));
}

fleet::Boot boot_method(Inventory& inventory, const Spec& spec, const std::string& host) {
  const HostFacts& facts = inventory.facts(host);
  const std::string& storage = spec.fleet.proxmox.image_storage;
  const fleet::TalosSettings& talos = spec.cluster.talos;
  const bool imports = talos.boot == fleet::Boot::image && facts.release >= first_with_import &&
                       !storage_problem(facts, storage, "import");
  const auto problem = storage_problem(facts, storage, "iso");
  const bool is_talos = spec.cluster.distribution == fleet::Distribution::talos;
  if (spec.cluster.cloud_init.image && !imports) {
    throw Error(fmt::format("host {} cannot import a cloud image from \"{}\"", host, storage),
                how_to_allow(inventory, spec, host, "import") + "; or use `template`");
  }
  if (problem && (!is_talos || !imports || talos.delivery == fleet::Delivery::iso)) {
    throw Error(fmt::format("host {} {}", host, *problem),
                how_to_allow(inventory, spec, host, "iso"));
  }
  return imports || !is_talos ? fleet::Boot::image : fleet::Boot::iso;
}

}  // namespace slipway::vm
