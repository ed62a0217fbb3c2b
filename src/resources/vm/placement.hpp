#pragma once

#include <map>
#include <set>
#include <string>

#include "engine/change.hpp"
#include "resources/vm/inventory.hpp"
#include "resources/vm/settings.hpp"

namespace slipway::vm {

/// Chooses hosts, and keeps count of what they will have to carry, since Proxmox admits any VM.
/// Memory is that of running guests and of planned ones: stopped guests use none.
class Placement {
 public:
  Placement(Inventory& inventory, const fleet::Fleet& fleet);

  /// A VM that exists and stays, at the size that the file gives it.
  void keep(const Spec& spec, const VmRecord& record, const proxmox::VmConfig& config);
  /// A VM that is deleted before its successor is made.
  void vacate(const VmRecord& record);
  /// The fit host with the fewest of the node's pool, then the most free memory. `preferred` wins
  /// if it fits. Throws, with each host's reason, if none does.
  std::string place(const Spec& spec, const std::string& preferred = {});
  /// Hosts and storages that what was kept and placed would overfill, and hosts passed over.
  [[nodiscard]] engine::Diff findings() const;

 private:
  [[nodiscard]] Bytes free_memory(const std::string& host) const;
  void charge(const Spec& spec, const std::string& host);
  void charge_disk(const std::string& host, const std::string& storage, Bytes size);

  Inventory& inventory_;
  int overcommit_percent_;
  std::shared_ptr<const proxmox::Listing> listing_;
  std::map<std::string, Bytes> memory_used_;
  std::set<std::string> hosts_with_growth_;
  /// By "<cluster>/<pool>", then by host.
  std::map<std::string, std::map<std::string, int>> pool_members_;
  /// By the name of the storage's limit.
  std::map<std::string, std::pair<proxmox::Storage, Bytes>> disk_added_;
  engine::Diff passed_over_;
};

}  // namespace slipway::vm
