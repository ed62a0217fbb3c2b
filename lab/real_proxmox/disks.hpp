#pragma once

#include <map>
#include <memory>
#include <string>

#include "lab/machine/hardware.hpp"
#include "lab/proxmox/rules.hpp"

namespace slipway::lab::real_proxmox {

/// What is on a real Proxmox's volumes. Its API gives no bytes back, so this follows them from
/// the calls that it accepted. A disk is known by its VM and slot, which a move keeps.
class Disks {
 public:
  void upload(const std::string& volume_id, const std::string& bytes);
  void create(int vmid, const proxmox::Settings& settings);
  void configure(int vmid, const proxmox::Settings& settings);
  void clone(int source, int vmid);
  /// A template that is made from blank disks stands for one with a cloud image on them.
  void make_template(int vmid);
  /// Whether these settings import only from volumes that were uploaded or found.
  [[nodiscard]] bool knows_sources(const proxmox::Settings& settings) const;
  /// The uploaded file of that id, or else the disk in that slot.
  std::shared_ptr<Volume> find(int vmid, const std::string& slot, const std::string& volume_id);

 private:
  [[nodiscard]] std::shared_ptr<Volume> find_source(const std::string& volume_id) const;

  std::map<std::string, std::shared_ptr<Volume>> files_;
  /// By the id that each had when it was last found.
  std::map<std::string, std::shared_ptr<Volume>> disks_by_id_;
  std::map<int, std::map<std::string, std::shared_ptr<Volume>>> disks_;
};

}  // namespace slipway::lab::real_proxmox
