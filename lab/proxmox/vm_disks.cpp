#include "base/text.hpp"
#include "lab/machine/os_image.hpp"
#include "lab/proxmox/vm.hpp"

namespace slipway::lab::proxmox {
namespace {

constexpr Bytes small_volume = 4 * mib;

std::string storage_of(const Settings& drive) {
  return drive.at("file").substr(0, drive.at("file").find(':'));
}

bool is_new_cloud_init(const Settings& drive) { return drive.at("file").ends_with(":cloudinit"); }

/// The disk that importing gives: qemu-img takes any bytes for a raw image.
Volume read_source(const Call& call, const std::string& source) {
  Cluster& cluster = call.cluster;
  if (source.starts_with('/')) fail("failed to stat '" + source + "'");
  const VolumeName name = parse_volume(cluster, source);
  const Storage& storage = active_storage(cluster, call.node, name.storage);
  const auto found = find_volume(cluster, call.node, source);
  if (name.owner != 0) {
    const auto owner = cluster.vms.find(name.owner);
    if (owner != cluster.vms.end() && owner->second.host != call.node) {
      fail("owner VM " + std::to_string(name.owner) + " not on local node");
    }
    if (!found) fail("could not get size of '" + source + "'");
    return *found;
  }
  const std::string path = storage.path_of(name);
  if (!found) fail("failed to stat '" + path + "'");
  if (name.format != "raw" && !(name.format == "qcow2" && is_qcow2(found->image))) {
    fail("qemu-img: Could not open '" + path + "': Image is not in " + name.format + " format");
  }
  if (name.format == "raw" && is_qcow2(found->image)) {
    // The container's bytes land on the disk, where no firmware can read them.
    return {.size = found->size, .image = "unconverted " + found->image};
  }
  const auto image = decode_image(found->image);
  return {.size = std::max(found->size, image ? image->virtual_size : 0), .image = found->image};
}

std::string make_cloud_init_volume(const Call& call, const Vm& vm, const std::string& key,
                                   const Settings& drive) {
  for (const Settings* config : {&vm.config, &vm.pending}) {
    for (const auto& [other, attached] : volumes_of(call.cluster, *config)) {
      if (other == key || !is_cloud_init(attached)) continue;
      fail(key + " - cloud-init drive is already attached at '" + other + "'");
    }
  }
  const bool is_file = storage_named(call.cluster, storage_of(drive)).holds_files();
  const std::string format = value_or(drive, "format", is_file ? "qcow2" : "raw");
  return allocate_volume(call.cluster, call.node,
                         {.storage = storage_of(drive),
                          .vmid = vm.vmid,
                          .size = small_volume,
                          .format = format,
                          .name = "vm-" + vm.id() + "-cloudinit" + (is_file ? "." + format : "")});
}

std::string make_disk(const Call& call, const Vm& vm, const std::string& key,
                      const Settings& drive) {
  Allocation wanted{
      .storage = storage_of(drive), .vmid = vm.vmid, .format = value_or(drive, "format")};
  if (drive.contains("import-from")) {
    const std::string source = drive.at("import-from");
    // An import falls back to a format that the storage has.
    if (!storage_named(call.cluster, wanted.storage).holds_files()) wanted.format = "raw";
    try {
      return copy_volume(call.cluster, call.node, read_source(call, source), wanted);
    } catch (const ApiError& error) {
      // The file is measured before the import begins.
      if (std::string_view(error.what()).starts_with("failed to stat")) throw;
      fail("cannot import from '" + source + "' - " + error.what());
    }
  }
  wanted.size = read_disk_size(drive.at("file").substr(wanted.storage.size() + 1) + "G");
  if (key == "efidisk0") wanted.size = (value_or(drive, "efitype") == "4m" ? 528 : 128) * kib;
  if (key == "tpmstate0") wanted.size = small_volume;
  return allocate_volume(call.cluster, call.node, wanted);
}

}  // namespace

bool is_new_disk(const Settings& drive) {
  return !is_cdrom(drive) && matches(R"([^/:[:space:]]+:[0-9]+(\.[0-9]+)?)", drive.at("file"));
}

void plan_disk_work(const Cluster& cluster, const Settings& settings, Work& work) {
  for (const auto& [key, drive] : volumes_of(cluster, settings)) {
    if (!is_new_disk(drive) && !is_new_cloud_init(drive)) continue;
    work.duration += drive.contains("import-from") ? durations::copy_disk : durations::allocate;
    if (cluster.storages.contains(storage_of(drive))) work.storages.push_back(storage_of(drive));
  }
}

std::string realise_drive(const Call& call, const Vm& vm, const std::string& key,
                          const std::string& value, std::vector<std::string>& created) {
  Settings drive = call.cluster.properties(key, value);
  drive.erase("size");
  if (!has_volume(drive)) return print_drive(drive);
  if (is_new_cloud_init(drive)) {
    drive["file"] = created.emplace_back(make_cloud_init_volume(call, vm, key, drive));
    drive["media"] = "cdrom";
    drive.erase("format");
    return print_drive(drive);
  }
  if (is_new_disk(drive)) {
    drive["file"] = created.emplace_back(make_disk(call, vm, key, drive));
    drive.erase("format");
    drive.erase("import-from");
  }
  active_storage(call.cluster, call.node, storage_of(drive));
  const auto volume = find_volume(call.cluster, call.node, drive["file"]);
  if (!volume) fail("volume '" + drive["file"] + "' does not exist");
  drive["size"] = print_disk_size(volume->size);
  return print_drive(drive);
}

void discard_volumes(Cluster& cluster, const std::string& host,
                     const std::vector<std::string>& volume_ids) {
  for (const std::string& id : volume_ids) {
    const VolumeName volume = parse_volume(cluster, id);
    storage_named(cluster, volume.storage).shelf(host).erase(volume.name);
  }
}

void release_drive(Cluster& cluster, Vm& vm, const Settings& drive, bool destroy) {
  if (!has_volume(drive) || (is_cdrom(drive) && !is_cloud_init(drive))) return;
  const std::string id = drive.at("file");
  if (parse_volume(cluster, id).owner != vm.vmid) return;
  if (destroy || is_cloud_init(drive)) {
    free_volume(cluster, vm.host, id);
    return;
  }
  for (int slot = 0;; ++slot) {
    if (vm.config.emplace("unused" + std::to_string(slot), id).first->second == id) return;
  }
}

void convert_disks_to_base(Cluster& cluster, Vm& vm) {
  for (auto& [key, drive] : volumes_of(cluster, vm.config)) {
    if (!is_drive_key(key) || is_cdrom(drive)) continue;
    drive["file"] = make_base_volume(cluster, vm.host, drive["file"]);
    vm.config[key] = print_drive(drive);
  }
}

std::map<std::string, Settings> volumes_of(const Cluster& cluster, const Settings& config) {
  std::map<std::string, Settings> drives;
  for (const auto& [key, value] : config) {
    if (!is_drive_key(key) && key_family(key) != "unused") continue;
    Settings drive = cluster.properties(key, value);
    if (has_volume(drive)) drives[key] = std::move(drive);
  }
  return drives;
}

}  // namespace slipway::lab::proxmox
