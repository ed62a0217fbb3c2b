#include "resources/vm/inventory.hpp"

#include <algorithm>

namespace slipway::vm {

const proxmox::Storage* HostFacts::find_storage(const std::string& name) const {
  const auto found = std::ranges::find(storages, name, &proxmox::Storage::name);
  return found != storages.end() ? &*found : nullptr;
}

const proxmox::Bridge* HostFacts::find_bridge(const std::string& name) const {
  const auto found = std::ranges::find(bridges, name, &proxmox::Bridge::name);
  return found != bridges.end() ? &*found : nullptr;
}

std::shared_ptr<const proxmox::Listing> Inventory::listing() {
  {
    const std::lock_guard lock(mutex_);
    if (listing_) return listing_;
  }
  return fresh_listing();
}

std::shared_ptr<const proxmox::Listing> Inventory::fresh_listing() {
  auto listing = std::make_shared<const proxmox::Listing>(proxmox::list_site(api_));
  const std::lock_guard lock(mutex_);
  return listing_ = listing;
}

const HostFacts& Inventory::facts(const std::string& host) {
  const std::lock_guard lock(mutex_);
  if (const auto known = facts_.find(host); known != facts_.end()) return known->second;
  HostFacts facts{proxmox::host_release(api_, host), proxmox::list_storages(api_, host),
                  proxmox::list_bridges(api_, host)};
  return facts_[host] = std::move(facts);
}

const std::vector<proxmox::PciMapping>& Inventory::pci_mappings() {
  const std::lock_guard lock(mutex_);
  if (!pci_mappings_) pci_mappings_ = proxmox::list_pci_mappings(api_);
  return *pci_mappings_;
}

}  // namespace slipway::vm
