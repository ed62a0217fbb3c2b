#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "clients/proxmox/site.hpp"

namespace slipway::vm {

struct HostFacts {
  proxmox::Release release;
  std::vector<proxmox::Storage> storages;
  std::vector<proxmox::Bridge> bridges;

  [[nodiscard]] const proxmox::Storage* find_storage(const std::string& name) const;
  [[nodiscard]] const proxmox::Bridge* find_bridge(const std::string& name) const;
};

/// What Proxmox has, each part read once and only if needed. It is for choosing and for finding
/// things; what is about to be changed is always read live. Safe to use from any thread.
class Inventory {
 public:
  explicit Inventory(proxmox::Api& api) : api_(api) {}

  [[nodiscard]] proxmox::Api& api() const { return api_; }
  std::shared_ptr<const proxmox::Listing> listing();
  std::shared_ptr<const proxmox::Listing> fresh_listing();
  const HostFacts& facts(const std::string& host);
  const std::vector<proxmox::PciMapping>& pci_mappings();

 private:
  proxmox::Api& api_;
  std::mutex mutex_;
  std::shared_ptr<const proxmox::Listing> listing_;
  std::map<std::string, HostFacts> facts_;
  std::optional<std::vector<proxmox::PciMapping>> pci_mappings_;
};

}  // namespace slipway::vm
