#include "lab/real_proxmox/disks.hpp"

#include <algorithm>

#include "lab/proxmox/vm.hpp"
#include "lab/scenario/scenario.hpp"

namespace slipway::lab::real_proxmox {
namespace {

/// The volume id that each new disk is imported from, by slot; empty for a blank one.
std::map<std::string, std::string> new_disks_of(const proxmox::Settings& settings) {
  std::map<std::string, std::string> sources;
  for (const auto& [slot, value] : settings) {
    if (!proxmox::is_drive_key(slot) || !proxmox::config_rules(9).contains(slot)) continue;
    const proxmox::Settings drive =
        proxmox::read_properties(*proxmox::config_rules(9).at(slot).properties, value);
    if (proxmox::is_new_disk(drive)) sources[slot] = proxmox::value_or(drive, "import-from");
  }
  return sources;
}

}  // namespace

void Disks::upload(const std::string& volume_id, const std::string& bytes) {
  files_[volume_id] = std::make_shared<Volume>(Volume{.size = std::ssize(bytes), .image = bytes});
}

void Disks::create(int vmid, const proxmox::Settings& settings) {
  disks_.erase(vmid);
  configure(vmid, settings);
}

void Disks::configure(int vmid, const proxmox::Settings& settings) {
  for (const auto& [slot, volume_id] : new_disks_of(settings)) {
    const std::shared_ptr<Volume> source = find_source(volume_id);
    disks_[vmid][slot] = std::make_shared<Volume>(source ? *source : Volume());
  }
}

bool Disks::knows_sources(const proxmox::Settings& settings) const {
  return std::ranges::all_of(new_disks_of(settings), [&](const auto& disk) {
    return disk.second.empty() || find_source(disk.second) != nullptr;
  });
}

std::shared_ptr<Volume> Disks::find_source(const std::string& volume_id) const {
  if (files_.contains(volume_id)) return files_.at(volume_id);
  return disks_by_id_.contains(volume_id) ? disks_by_id_.at(volume_id) : nullptr;
}

void Disks::clone(int source, int vmid) {
  disks_[vmid] = disks_[source];
  for (auto& [slot, disk] : disks_[vmid]) disk = std::make_shared<Volume>(*disk);
}

void Disks::make_template(int vmid) {
  for (auto& [slot, disk] : disks_[vmid]) {
    if (disk->image.empty()) disk->image = cloud_image("template.raw");
  }
}

std::shared_ptr<Volume> Disks::find(int vmid, const std::string& slot,
                                    const std::string& volume_id) {
  if (const auto file = files_.find(volume_id); file != files_.end()) return file->second;
  std::shared_ptr<Volume>& disk = disks_[vmid][slot];
  if (!disk) disk = std::make_shared<Volume>();
  return disks_by_id_[volume_id] = disk;
}

}  // namespace slipway::lab::real_proxmox
