#include "machine/vm/devices.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "clients/proxmox/property_string.hpp"

namespace slipway::vm {
namespace {

/// Whether the config takes that PCI device by its address, as only root can have it do.
bool takes_by_address(const proxmox::Settings& config, const std::string& path) {
  const auto in_full = [](const std::string& address) {
    return std::ranges::count(address, ':') == 1 ? "0000:" + address : address;
  };
  for (const auto& [key, value] : config) {
    if (!key.starts_with("hostpci")) continue;
    const auto parts = proxmox::PropertyString::parse(value, "host");
    for (const std::string& taken : split(parts.head(), ';')) {
      // An address without a function stands for all of them.
      for (const std::string& own : split(path, ';')) {
        if (own.starts_with(in_full(taken)) || in_full(taken).starts_with(own)) return true;
      }
    }
  }
  return false;
}

}  // namespace

std::string Device::label() const {
  return fmt::format("{} mapping \"{}\"{}", kind == "dir" ? "directory" : to_upper(kind), mapping,
                     mdev.empty() ? "" : " (" + mdev + ")");
}

std::multiset<Device> devices_of(const fleet::MachineSettings& machine) {
  std::multiset<Device> devices = devices_of(machine.vm);
  for (const fleet::PciDevice& device : machine.pci)
    devices.insert({"pci", device.mapping, device.mdev});
  return devices;
}

std::multiset<Device> devices_of(const proxmox::Settings& config) {
  std::multiset<Device> devices;
  for (const auto& [key, value] : config) {
    const auto parts = proxmox::PropertyString::parse(value, "dirid");
    if (key.starts_with("virtiofs")) devices.insert({"dir", parts.head()});
    if (parts.get("mapping").empty()) continue;
    if (key.starts_with("hostpci"))
      devices.insert({"pci", parts.get("mapping"), parts.get("mdev")});
    if (key.starts_with("usb")) devices.insert({"usb", parts.get("mapping")});
  }
  return devices;
}

std::vector<proxmox::MappedDevice> mapped_on(Inventory& inventory, const Device& device,
                                             const std::string& host) {
  std::vector<proxmox::MappedDevice> mapped = inventory.once(device.kind + " mappings", [&] {
    return proxmox::list_mapped_devices(inventory.api(), device.kind);
  });
  std::erase_if(mapped, [&](const proxmox::MappedDevice& one) {
    return one.mapping != device.mapping || one.host != host;
  });
  return mapped;
}

void DeviceStock::take(const std::string& host, const std::multiset<Device>& devices) {
  taken_[host].insert(devices.begin(), devices.end());
}

std::optional<int> DeviceStock::left(const std::string& host, const Device& device) {
  const std::pair key(host, device);
  if (!supplies_.contains(key)) supplies_.emplace(key, supply(host, device));
  const std::optional<int> all = supplies_.at(key);
  return all ? std::optional(*all - static_cast<int>(taken_[host].count(device))) : std::nullopt;
}

std::optional<int> DeviceStock::supply(const std::string& host, const Device& device) {
  if (device.kind == "dir") return std::nullopt;
  const bool is_mediated = !device.mdev.empty();
  const std::map<int, proxmox::Settings>& holders = running_holders(host);
  int count = 0;
  for (const proxmox::MappedDevice& mapped : mapped_on(inventory_, device, host)) {
    if (is_mediated) {
      const auto free = proxmox::free_mediated_devices(inventory_.api(), mapped, device.mdev);
      if (!free) return std::nullopt;
      count += *free;
    } else if (device.kind != "pci" || std::ranges::none_of(holders, [&](const auto& holder) {
                 return takes_by_address(holder.second, mapped.path);
               })) {
      ++count;
    }
  }
  // Proxmox's count of mediated devices is already less those in use.
  for (const auto& [vmid, config] : holders) {
    const int held = static_cast<int>(devices_of(config).count(device));
    if (is_mediated == given_back_.contains(vmid)) count += is_mediated ? held : -held;
  }
  return count;
}

const std::map<int, proxmox::Settings>& DeviceStock::running_holders(const std::string& host) {
  const auto listing = inventory_.listing();
  const auto is_device = [](const auto& entry) {
    return entry.first.starts_with("hostpci") || entry.first.starts_with("usb");
  };
  return inventory_.once("device holders on " + host, [&] {
    std::map<int, proxmox::Settings> holders;
    for (const proxmox::Guest& guest : listing->guests) {
      // The sample may be older than the start of a VM that slipway has just made.
      const bool is_idle = guest.is_stopped && !given_back_.contains(guest.vmid);
      if (guest.host != host || guest.is_container || guest.is_template || is_idle) continue;
      try {
        const proxmox::VmApi calls(inventory_.api(), host, guest.vmid);
        proxmox::Settings config = calls.config().running;
        if (std::ranges::any_of(config, is_device) && calls.status().is_running)
          holders[guest.vmid] = std::move(config);
      } catch (const proxmox::ApiError& error) {
        using Cause = proxmox::ApiError::Cause;
        if (error.cause() != Cause::no_such_vm && error.cause() != Cause::denied) throw;
      }
    }
    return holders;
  });
}

}  // namespace slipway::vm
