#include "machine/templates/source.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "clients/proxmox/property_string.hpp"
#include "machine/vm/drives.hpp"

namespace slipway::templates {
namespace {

using proxmox::Guest;
using proxmox::PropertyString;

std::string list_guests(const std::vector<const Guest*>& guests) {
  std::vector<std::string> names;
  names.reserve(guests.size());
  for (const Guest* guest : guests)
    names.push_back(fmt::format("{} ({} on {})", guest->vmid, guest->name, guest->host));
  return printable(join(names, ", "));
}

const Guest& find_guest(const proxmox::Listing& listing, const fleet::Cluster& cluster) {
  const fleet::CloudInitSettings& wanted = cluster.cloud_init;
  std::vector<const Guest*> matches;
  std::vector<const Guest*> offered;
  for (const Guest& guest : listing.guests) {
    if (wanted.template_vmid ? guest.vmid == *wanted.template_vmid
                             : guest.name == wanted.template_name) {
      matches.push_back(&guest);
    }
    if (guest.is_template && !guest.is_container && !is_one_of(copy_tag, guest.tags))
      offered.push_back(&guest);
  }
  // An ordinary VM may share its template's name.
  if (std::ranges::any_of(matches, &Guest::is_template))
    std::erase_if(matches, [](const Guest* guest) { return !guest->is_template; });
  const std::string reference = printable(reference_of(cluster));
  if (matches.empty()) {
    throw Error(fmt::format("cluster {}: Proxmox has no template {}", cluster.name, reference),
                offered.empty() ? "the token sees no template at all: make one, or grant VM.Audit "
                                  "and VM.Clone on it"
                                : "the token sees " + list_guests(offered));
  }
  if (matches.size() > 1) {
    throw Error(fmt::format("cluster {}: several guests are called {}: {}", cluster.name, reference,
                            list_guests(matches)),
                "set `template` to the VMID of the one to use");
  }
  return *matches.front();
}

std::string find_boot_slot(const proxmox::VmConfig& config) {
  const std::set<std::string> slots = disk_slots(config);
  std::vector<std::string> order = split(PropertyString::parse(config["boot"]).get("order"), ';');
  order.push_back(config["bootdisk"]);
  for (const std::string& slot : order) {
    if (slots.contains(slot)) return slot;
  }
  return slots.size() == 1 ? *slots.begin() : "";
}

}  // namespace

std::set<std::string> disk_slots(const proxmox::VmConfig& config) {
  std::set<std::string> slots;
  for (const auto& [key, value] : config.next) {
    const std::size_t digits = key.find_first_of("0123456789");
    if (digits != std::string::npos &&
        is_one_of(key.substr(0, digits), {"scsi", "virtio", "sata", "ide"}) &&
        PropertyString::parse(value, "file").get("media") != "cdrom") {
      slots.insert(key);
    }
  }
  return slots;
}

std::set<std::string> Source::storages() const {
  std::set<std::string> names;
  for (const std::string& slot : disk_slots(config))
    names.insert(vm::Drive::parse(config[slot]).storage);
  return names;
}

std::string Source::label() const {
  if (place.vmid == 0) return reference;
  return fmt::format("template {} on {}", place.vmid, place.host);
}

std::string reference_of(const fleet::Cluster& cluster) {
  const fleet::CloudInitSettings& settings = cluster.cloud_init;
  return settings.template_vmid ? std::to_string(*settings.template_vmid) : settings.template_name;
}

Source find_source(vm::Inventory& inventory, const fleet::Cluster& cluster) {
  const auto listing = inventory.listing();
  const Guest& guest = find_guest(*listing, cluster);
  Source source{.reference = reference_of(cluster), .place = {guest.host, guest.vmid}};
  const auto refuse = [&](const std::string& problem, const std::string& hint) {
    return Error(
        fmt::format("cluster {}: guest {} on {} {}", cluster.name, guest.vmid, guest.host, problem),
        hint);
  };
  if (guest.is_container) throw refuse("is a container", "name a VM template");
  if (const proxmox::Host* host = listing->find_host(guest.host);
      host == nullptr || !host->is_online) {
    throw refuse("is its template, and that host is not online", "bring the host back");
  }
  source.config = proxmox::VmApi(inventory.api(), guest.host, guest.vmid).config();
  if (source.config["template"] != "1") {
    throw refuse("is a VM, not a template",
                 fmt::format("if it is meant as one, run `qm template {}` there", guest.vmid));
  }
  source.boot_slot = find_boot_slot(source.config);
  if (source.boot_slot.empty()) {
    throw refuse("has no disk to boot from", "put its system disk first in its boot order");
  }
  const vm::Drive drive = vm::Drive::parse(source.config[source.boot_slot]);
  source.boot_volume = drive.volume;
  source.boot_size = drive.size;
  source.fingerprint =
      sha256_hex(join({source.config["smbios1"], source.config["meta"], source.config["vmgenid"],
                       std::to_string(guest.vmid), std::to_string(drive.size)},
                      "\n"))
          .substr(0, 8);
  return source;
}

engine::Diff check_machine(const Source& source, const fleet::MachineSettings& machine,
                           const std::string& owner) {
  engine::Diff findings;
  if (machine.disk < source.boot_size) {
    findings.refusals.emplace_back(
        fmt::format("{} has a disk of {}, but that of {} is {} and cannot shrink", owner,
                    format_size(machine.disk), source.label(), format_size(source.boot_size)),
        fmt::format("set `disk` to {} or more", format_size(source.boot_size)));
  }
  if (source.is_uefi() && machine.firmware != fleet::Firmware::uefi) {
    findings.refusals.emplace_back(
        fmt::format("{} boots with a BIOS, but {} was made for UEFI", owner, source.label()),
        "set `firmware: uefi`");
  }
  return findings;
}

}  // namespace slipway::templates
