#include "resources/vm/placement.hpp"

#include <tuple>

#include <fmt/core.h>

#include "base/text.hpp"
#include "clients/proxmox/property_string.hpp"
#include "resources/vm/drives.hpp"
#include "resources/vm/host_fit.hpp"
#include "resources/vm/vm_resource.hpp"

namespace slipway::vm {
namespace {

constexpr const char* memory_hint =
    "lower the nodes' memory, stop other guests, or raise proxmox.memoryOvercommit";

Bytes memory_in_use(const proxmox::Guest* guest) {
  return guest == nullptr || guest->is_stopped || guest->is_template ? 0 : guest->memory;
}

std::string pool_key(const Spec& spec) { return spec.cluster.name + "/" + spec.node.pool; }

}  // namespace

Placement::Placement(Inventory& inventory, const fleet::Fleet& fleet)
    : inventory_(inventory),
      overcommit_percent_(fleet.proxmox.memory_overcommit_percent),
      listing_(inventory.listing()) {
  for (const proxmox::Guest& guest : listing_->guests) {
    memory_used_[guest.host] += memory_in_use(&guest);
  }
}

void Placement::keep(const Spec& spec, const VmRecord& record, const proxmox::VmConfig& config) {
  vacate(record);
  charge(spec, record.host);
  if (config.next.empty()) return;
  const auto memory =
      proxmox::PropertyString::parse(proxmox::setting(config.running, "memory"), "current");
  if (spec.node.machine.memory > parse_int(memory.head()).value_or(0) * mib) {
    hosts_with_growth_.insert(record.host);
  }
  for (const fleet::DataDisk& disk : spec.disks()) {
    const Bytes more = disk.size - Drive::parse(config[record.disks.at(disk.name).key()]).size;
    if (more > 0) charge_disk(record.host, disk.storage, more);
  }
}

void Placement::vacate(const VmRecord& record) {
  if (const proxmox::Guest* guest = listing_->find_guest(record.vmid)) {
    memory_used_[guest->host] -= memory_in_use(guest);
  }
}

std::string Placement::place(const Spec& spec, const std::string& preferred) {
  const std::vector<std::string> candidates = candidate_hosts(*listing_, spec.node);
  const Bytes memory = spec.node.machine.memory;
  const auto rank = [&](const std::string& host) {
    return std::tuple(host != preferred, pool_members_[pool_key(spec)][host], -free_memory(host));
  };
  std::string best;
  std::vector<std::string> reasons;
  bool lacks_memory = false;
  for (const std::string& host : candidates) {
    if (const auto why = why_unfit(inventory_, spec, host)) {
      reasons.push_back(host + " " + *why);
      if (spec.node.machine.pci.empty()) {
        passed_over_.append({.warnings = {fmt::format("host {} {}, so it gets no new node of {}",
                                                      host, *why, pool_key(spec))}});
      }
    } else if (free_memory(host) < memory) {
      lacks_memory = true;
      reasons.push_back(fmt::format("{} has {} of memory left", host,
                                    describe_size(std::max<Bytes>(free_memory(host), 0))));
    } else if (best.empty() || rank(host) < rank(best)) {
      best = host;
    }
  }
  if (best.empty()) {
    throw Error(fmt::format("no host can take a node of {} with {} of memory: {}", pool_key(spec),
                            format_size(memory), join(reasons, "; ")),
                lacks_memory ? memory_hint : "fix that in Proxmox, or change the fleet file");
  }
  if (spec.node.role == fleet::Role::control_plane && candidates.size() > 1 &&
      pool_members_[pool_key(spec)][best] > 0) {
    passed_over_.append({.warnings = {fmt::format(
                             "cluster {} gets several control planes on {}, and may not survive "
                             "the loss of that host",
                             spec.cluster.name, best)}});
  }
  charge(spec, best);
  for (const fleet::DataDisk& disk : spec.disks()) charge_disk(best, disk.storage, disk.size);
  return best;
}

engine::Diff Placement::findings() const {
  engine::Diff findings = passed_over_;
  for (const std::string& host : hosts_with_growth_) {
    if (free_memory(host) >= 0) continue;
    findings.refusals.emplace_back(
        fmt::format("host {} would be {} short of memory", host, describe_size(-free_memory(host))),
        memory_hint);
  }
  for (const auto& [name, entry] : disk_added_) {
    const auto& [storage, added] = entry;
    if (added <= storage.available) continue;
    const std::string problem = fmt::format("{} has {} free, and is to get {} of disks", name,
                                            describe_size(storage.available), describe_size(added));
    if (storage.type == "lvm") {
      findings.refusals.emplace_back(problem, "free space there, or use smaller disks");
    } else {
      findings.warnings.push_back(problem + ", which fit only while they are thin");
    }
  }
  return findings;
}

Bytes Placement::free_memory(const std::string& host) const {
  const proxmox::Host* found = listing_->find_host(host);
  const auto used = memory_used_.find(host);
  return (found != nullptr ? found->memory / 100 * overcommit_percent_ + found->memory % 100 : 0) -
         (used != memory_used_.end() ? used->second : 0);
}

void Placement::charge(const Spec& spec, const std::string& host) {
  memory_used_[host] += spec.node.machine.memory;
  ++pool_members_[pool_key(spec)][host];
}

void Placement::charge_disk(const std::string& host, const std::string& storage, Bytes size) {
  if (const proxmox::Storage* found = inventory_.facts(host).find_storage(storage)) {
    disk_added_.try_emplace(storage_limit(host, *found), *found, 0).first->second.second += size;
  }
}

}  // namespace slipway::vm
