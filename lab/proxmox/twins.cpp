// Twins: VMs that copy those of a real Proxmox, so that the lab's guests have somewhere to run.

#include <fmt/core.h>

#include "lab/proxmox/vm.hpp"

namespace slipway::lab::proxmox {

void Simulator::mirror(const Twin& twin) {
  Cluster& cluster = *cluster_;
  if (twin.config.empty()) {
    cluster.vms.erase(twin.vmid);
    return;
  }
  Vm& vm = cluster.vms[twin.vmid];
  vm.vmid = twin.vmid;
  vm.host = cluster.hosts.front().name;
  vm.config = twin.config;
  // Whatever holds the real VM's lock has no say over its twin.
  vm.config.erase("lock");
  // The real storages may be of kinds that the simulator lacks, so every volume goes on one.
  const auto keep = [&](const std::string& name, std::shared_ptr<Volume> volume) {
    const std::string full_name = fmt::format("vm-{}-{}", vm.vmid, name);
    storage_named(cluster, "local-lvm").shelf(vm.host)[full_name] = {std::move(volume)};
    return "local-lvm:" + full_name;
  };
  std::erase_if(vm.config, [](const auto& entry) { return key_family(entry.first) == "unused"; });
  for (auto [slot, drive] : volumes_of(cluster, vm.config)) {
    const std::shared_ptr<Volume> volume = twin.find_volume(slot, drive.at("file"));
    if (!is_cdrom(drive)) volume->size = read_disk_size(value_or(drive, "size"));
    drive["file"] = keep(is_cloud_init(drive) ? "cloudinit" : slot, volume);
    vm.config[slot] = print_drive(drive);
  }
  Settings snippets;
  for (const auto& [part, text] : twin.cloud_init) {
    snippets[part] = keep(part, std::make_shared<Volume>(Volume{.image = text}));
  }
  if (!snippets.empty()) vm.config["cicustom"] = print_properties(snippets, "");
  refresh_hardware(cluster, vm);
}

}  // namespace slipway::lab::proxmox
