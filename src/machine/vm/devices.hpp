#pragma once

#include <compare>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "machine/vm/inventory.hpp"
#include "machine/vm/settings.hpp"

namespace slipway::vm {

/// What a VM takes from a resource mapping.
struct Device {
  /// "pci", "usb" or "dir".
  std::string kind;
  std::string mapping;
  /// The type of a mediated device.
  std::string mdev = {};

  /// As in `PCI mapping "gpu"`.
  [[nodiscard]] std::string label() const;
  auto operator<=>(const Device&) const = default;
};

std::multiset<Device> devices_of(const fleet::MachineSettings& machine);
std::multiset<Device> devices_of(const proxmox::Settings& config);
/// The mapping's devices on that host.
std::vector<proxmox::MappedDevice> mapped_on(Inventory& inventory, const Device& device,
                                             const std::string& host);

/// Counts the devices that each host has free. Proxmox finds out only when a VM starts.
class DeviceStock {
 public:
  explicit DeviceStock(Inventory& inventory) : inventory_(inventory) {}

  /// What that VM holds now counts as free. All of these come before the first question.
  void give_back(int vmid) { given_back_.insert(vmid); }
  void take(const std::string& host, const std::multiset<Device>& devices);
  /// Negative once more is taken than there is; nullopt if there is no limit, or none to be seen.
  std::optional<int> left(const std::string& host, const Device& device);

 private:
  std::optional<int> supply(const std::string& host, const Device& device);
  const std::map<int, proxmox::Settings>& running_holders(const std::string& host);

  Inventory& inventory_;
  std::set<int> given_back_;
  std::map<std::string, std::multiset<Device>> taken_;
  std::map<std::pair<std::string, Device>, std::optional<int>> supplies_;
};

}  // namespace slipway::vm
