#include "machine/vm/allocator.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/random.hpp"
#include "machine/vm/host_fit.hpp"

namespace slipway::vm {
namespace {

constexpr int highest_vmid = 999'999'999;

/// Locally administered and unicast, with 40 random bits.
std::string random_mac() {
  std::string mac = "02";
  for (const unsigned char byte : random_bytes(5)) mac += fmt::format(":{:02X}", byte);
  return mac;
}

template <typename Records>
int free_slot(const Records& records, const proxmox::VmConfig& config, std::string_view family,
              int count, const std::string& node) {
  for (int slot = 0; slot < count; ++slot) {
    const std::string key = fmt::format("{}{}", family, slot);
    const auto uses_it = [&](const auto& entry) { return entry.second.slot == slot; };
    if (!config.next.contains(key) && !config.running.contains(key) &&
        std::ranges::none_of(records, uses_it)) {
      return slot;
    }
  }
  throw Error(fmt::format("{} has no free {} slot", node, family), "remove a device");
}

}  // namespace

Allocator::Allocator(Inventory& inventory, const fleet::Fleet& fleet)
    : inventory_(inventory), fleet_(fleet), vmids_{fleet::reserved_vmid} {
  for (const fleet::Cluster& cluster : fleet.clusters) {
    addresses_.insert({cluster.network.vip, cluster.network.gateway});
    for (const fleet::Node& node : cluster.nodes) {
      if (node.vmid) vmids_.insert(*node.vmid);
      if (node.address) addresses_.insert(*node.address);
    }
  }
}

void Allocator::reserve(const VmRecord& record) {
  vmids_.insert(record.vmid);
  for (const auto& [name, nic] : record.nics) {
    if (nic.address) addresses_.insert(*nic.address);
  }
}

VmRecord Allocator::assign(const VmSpec& spec, const std::string& host, const VmRecord* previous,
                           bool keeps_vmid) {
  VmRecord record{.node = spec.name,
                  .pool = spec.pool,
                  .role = spec.role,
                  .nonce = random_text(16),
                  .uuid = random_uuid(),
                  .host = host,
                  .placed_on = host,
                  .firmware = spec.machine.firmware,
                  .boot = boot_method(inventory_, spec, *fleet_.find_cluster(spec.cluster), host)};
  if (spec.vmid) {
    record.vmid = *spec.vmid;
  } else {
    record.vmid = previous != nullptr && keeps_vmid ? previous->vmid : take_vmid();
  }
  if (previous != nullptr) {
    record.memberships = previous->memberships;
    for (const fleet::Nic& nic : spec.nics()) {
      if (previous->nics.contains(nic.name)) record.nics[nic.name] = previous->nics.at(nic.name);
    }
    for (const fleet::DataDisk& disk : spec.disks()) {
      if (!previous->disks.contains(disk.name)) continue;
      record.disks[disk.name] = {previous->disks.at(disk.name).slot, disk.storage};
    }
  }
  NicRecord& first = record.nics.try_emplace(primary, NicRecord{0, random_mac()}).first->second;
  if (spec.mac) first.mac = *spec.mac;
  if (spec.network.addressing == fleet::Addressing::dhcp) {
    first.address.reset();
  } else if (spec.address || (first.address && !spec.network.subnet.contains(*first.address))) {
    first.address = spec.address;
  }
  complete(spec, record, {});
  return record;
}

void Allocator::complete(const VmSpec& spec, VmRecord& record, const proxmox::VmConfig& config) {
  // A slot that was only set aside may since have been taken by someone else's device.
  std::erase_if(record.disks, [&](const auto& disk) {
    return !disk.second.is_requested && config.next.contains(disk.second.key());
  });
  std::erase_if(record.nics, [&](const auto& nic) {
    return !record.options.contains(nic.second.key()) && config.next.contains(nic.second.key());
  });
  for (const fleet::DataDisk& disk : spec.disks()) {
    if (record.disks.contains(disk.name)) continue;
    const int slot = free_slot(record.disks, config, "scsi", scsi_slots, record.node);
    record.disks[disk.name] = {slot, disk.storage};
  }
  for (const fleet::Nic& nic : spec.nics()) {
    if (!record.nics.contains(nic.name)) {
      const int slot = free_slot(record.nics, config, "net", net_slots, record.node);
      record.nics[nic.name] = {slot, random_mac()};
    }
    assign_address(spec, nic, record);
  }
}

void Allocator::assign_address(const VmSpec& spec, const fleet::Nic& nic, VmRecord& record) {
  const fleet::NodeNetwork& network = spec.network;
  std::optional<Ipv4>& address = record.nics.at(nic.name).address;
  if (nic.name == primary) {
    if (!address && network.addressing != fleet::Addressing::dhcp) {
      address = take_address(fleet_.find_cluster(spec.cluster)->network.nodes, record.node,
                             "network.nodes");
    }
    return;
  }
  if (!nic.subnet) return address.reset();
  if (address && nic.subnet->contains(*address)) return;
  // The subnet's first address is left for a gateway.
  const IpRange usable{nic.subnet->range().first.plus(2), nic.subnet->range().last.plus(-1)};
  fleet::IpRanges choices = {usable};
  if (const auto first = record.address()) {
    // Ending alike on every network makes a node easy to recognise.
    const Ipv4 alike = nic.subnet->range().first.plus(first->bits & ~network.subnet.netmask().bits);
    if (usable.contains(alike)) choices.insert(choices.begin(), {alike, alike});
  }
  address = take_address(choices, record.node, "nics." + nic.name + ".subnet");
}

Ipv4 Allocator::take_address(const fleet::IpRanges& ranges, const std::string& node,
                             const std::string& key) {
  for (const IpRange& range : ranges) {
    for (Ipv4 address = range.first; address <= range.last; address = address.plus(1)) {
      if (addresses_.insert(address).second) return address;
    }
  }
  throw Error(fmt::format("no address is left for {} in {}", node, key),
              "widen the range: nodes that are leaving keep their addresses until they are gone");
}

int Allocator::take_vmid() {
  const std::lock_guard lock(vmid_mutex_);
  const auto& range = fleet_.proxmox.vmids;
  const auto listing = inventory_.listing();
  if (!next_vmid_) next_vmid_ = range ? range->first : proxmox::next_free_vmid(inventory_.api());
  for (int& vmid = *next_vmid_; vmid <= (range ? range->last : highest_vmid); ++vmid) {
    if (vmids_.contains(vmid) || listing->find_guest(vmid) != nullptr) continue;
    if (proxmox::is_vmid_free(inventory_.api(), vmid)) return vmid++;
  }
  throw Error("every VMID in proxmox.vmids is in use", "widen the range");
}

}  // namespace slipway::vm
