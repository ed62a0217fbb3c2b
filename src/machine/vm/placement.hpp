#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "engine/change.hpp"
#include "machine/vm/devices.hpp"

namespace slipway::vm {

/// Chooses hosts, and keeps count of what they will have to carry, since Proxmox admits any VM.
/// Memory and devices are those of running guests and of planned ones: stopped guests use none.
class Placement {
 public:
  Placement(Inventory& inventory, std::shared_ptr<const proxmox::Listing> listing,
            int overcommit_percent);

  /// A VM that exists and stays, at the size that the file gives it.
  void keep(const VmSpec& spec, const VmRecord& record, const proxmox::VmConfig& config);
  /// A VM that is deleted before its successor is made.
  void vacate(const VmRecord& record);
  /// The fit host with the fewest of the node's pool, then room for its disks in full, then the
  /// most free memory. `preferred` wins if it fits. Throws, with each host's reason, if none does.
  /// Every keep() and vacate() comes first.
  std::string place(const VmSpec& spec, const std::string& preferred = {});
  /// Hosts and storages that what was kept and placed would overfill, and hosts passed over.
  [[nodiscard]] engine::Diff findings();

 private:
  struct DiskDemand {
    std::string host;
    proxmox::Storage storage;
    Bytes size = 0;
  };
  /// By the name of the storage's limit.
  using DiskDemands = std::map<std::string, DiskDemand>;

  /// Returns the memory that it had.
  Bytes give_back(const VmRecord& record);
  void charge(const VmSpec& spec, const std::string& host);
  void add_disk(DiskDemands& demands, const std::string& host, const std::string& storage,
                Bytes size);
  DiskDemands disks_on(const VmSpec& spec, const std::string& host);

  [[nodiscard]] Bytes free_memory(const std::string& host) const;
  [[nodiscard]] Bytes unexplained_memory(const proxmox::Host& host) const;
  std::optional<std::string> lack_of_memory(const VmSpec& spec, const std::string& host);
  std::optional<std::string> lack_of_devices(const VmSpec& spec, const std::string& host);
  std::optional<std::string> lack_of_space(const VmSpec& spec, const std::string& host);
  /// What the storage has for new disks, counting those that go first only if `needed` is more.
  Bytes room_on(const std::string& name, const DiskDemand& demand, Bytes needed);
  /// Whether it could also hold these with every disk on it full.
  bool holds(const std::string& name, const DiskDemand& demand);
  bool is_thick(const proxmox::Storage& storage);

  Inventory& inventory_;
  int overcommit_percent_;
  std::shared_ptr<const proxmox::Listing> listing_;
  std::map<std::string, Bytes> memory_used_;
  std::set<std::string> hosts_with_growth_;
  /// By node, with the memory that each had.
  std::map<std::string, std::pair<VmRecord, Bytes>> vacated_;
  DeviceStock devices_;
  /// By host, for VMs that stay.
  std::set<std::pair<std::string, Device>> devices_added_;
  /// By "<cluster>/<pool>", then by host.
  std::map<std::string, std::map<std::string, int>> pool_members_;
  DiskDemands disks_added_;
  engine::Diff passed_over_;
};

}  // namespace slipway::vm
