#include "lab/proxmox/storage.hpp"

#include <algorithm>

#include "base/random.hpp"
#include "base/text.hpp"
#include "lab/proxmox/cluster.hpp"

namespace slipway::lab::proxmox {
namespace {

std::string last_part(const std::string& name) { return name.substr(name.rfind('/') + 1); }

std::string extension_of(const std::string& name) { return name.substr(name.rfind('.') + 1); }

int to_vmid(const std::string& text) { return static_cast<int>(parse_int(text).value_or(0)); }

void parse_file_name(VolumeName& volume) {
  const std::string& name = volume.name;
  if (matches(R"(([0-9]+/base-[^/]+/)?[0-9]+/[^/[:space:]]+\.(raw|qcow2|vmdk))", name)) {
    const std::vector<std::string> parts = split(name, '/');
    volume.content = "images";
    volume.format = extension_of(name);
    volume.owner = to_vmid(parts[parts.size() - 2]);
    return;
  }
  if (!matches(R"(iso/[^/]+\.([iI][sS][oO]|[iI][mM][gG])|vztmpl/[^/]+\.tar(\.(gz|xz|zst|bz2))?|)"
               R"(import/[-+=._[:alnum:]]+\.(ova|ovf|raw|qcow2|vmdk)|(snippets|backup)/[^/]+)",
               name)) {
    fail("unable to parse directory volume name '" + name + "'");
  }
  volume.content = name.substr(0, name.find('/'));
  volume.format = volume.content == "iso" ? "iso" : extension_of(name);
}

void take_lock(Cluster& cluster, const Storage& storage) {
  if (storage.shared && !cluster.has_quorum()) {
    fail("cfs-lock 'storage-" + storage.name + "' error: no quorum!");
  }
  const auto fault = cluster.faults.storage_lock_timeouts.find(storage.name);
  if (fault != cluster.faults.storage_lock_timeouts.end() && fault->second > 0) {
    --fault->second;
    fail(storage.lock_timeout());
  }
}

Bytes rounded(const Storage& storage, Bytes size) {
  const Bytes unit = storage.type.starts_with("lvm") ? 4 * mib
                     : storage.type == "zfspool"     ? mib
                                                     : kib;
  return (size + unit - 1) / unit * unit;
}

bool reserves_space(const Storage& storage) {
  return storage.type == "lvm" || (storage.type == "zfspool" && !storage.sparse);
}

void require_room(Storage& storage, const std::string& host, Bytes more) {
  const Bytes room = storage.size - storage.used(host);
  if (!reserves_space(storage) || more <= room) return;
  fail("not enough free space (" + std::to_string(room) + " < " + std::to_string(more) + ")");
}

std::string next_disk_name(const Shelf& shelf, int vmid) {
  for (int index = 0;; ++index) {
    const std::string suffix = "-" + std::to_string(vmid) + "-disk-" + std::to_string(index);
    const bool is_taken = std::ranges::any_of(shelf, [&](const auto& entry) {
      if (!contains(entry.first, suffix)) return false;
      const std::string file = last_part(entry.first);
      return file.substr(0, file.find('.')).ends_with(suffix);
    });
    if (!is_taken) return "vm" + suffix;
  }
}

}  // namespace

bool Storage::holds_files() const {
  return is_one_of(type, {"dir", "btrfs", "nfs", "cifs", "cephfs"});
}

bool Storage::takes(const std::string& content_type) const {
  return is_one_of(content_type, content);
}

bool Storage::is_enabled_on(const std::string& host) const {
  return !is_disabled && includes_host(nodes, host);
}

Bytes Storage::used(const std::string& host) {
  Bytes total = 0;
  for (const auto& [file, stored] : shelf(host)) {
    // A thin disk takes only what was written to it, here at most an operating system.
    const Bytes written = stored.volume->image.empty() ? 0 : std::min(stored.volume->size, gib);
    total += reserves_space(*this) ? stored.volume->size : written;
  }
  return total;
}

std::string Storage::path_of(const VolumeName& volume) const {
  const std::string folder = volume.content == "iso"      ? "template/"
                             : volume.content == "images" ? "images/"
                                                          : "";
  return (name == "local" ? "/var/lib/vz/" : "/mnt/pve/" + name + "/") + folder + volume.name;
}

std::string Storage::lock_timeout() const {
  return shared ? "cfs-lock 'storage-" + name + "' error: got lock request timeout"
                : "can't lock file '/var/lock/pve-manager/pve-storage-" + name + "' - got timeout";
}

Storage& storage_named(Cluster& cluster, const std::string& name) {
  const auto found = cluster.storages.find(name);
  if (found == cluster.storages.end()) fail("storage '" + name + "' does not exist");
  return found->second;
}

Storage& enabled_storage(Cluster& cluster, const std::string& host, const std::string& name) {
  Storage& storage = storage_named(cluster, name);
  if (storage.is_disabled) fail("storage '" + name + "' is disabled");
  if (!storage.is_enabled_on(host)) {
    fail("storage '" + name + "' is not available on node '" + host + "'");
  }
  return storage;
}

Storage& active_storage(Cluster& cluster, const std::string& host, const std::string& name) {
  Storage& storage = enabled_storage(cluster, host, name);
  if (is_offline(cluster, host, name)) fail("storage '" + name + "' is not online");
  return storage;
}

bool is_offline(const Cluster& cluster, const std::string& host, const std::string& storage) {
  const auto& offline = cluster.faults.offline_storages;
  return offline.contains(storage) || offline.contains(host + "/" + storage);
}

VolumeName parse_volume(Cluster& cluster, const std::string& volume_id) {
  if (const std::string why = format_problem("volume", volume_id); !why.empty()) fail(why);
  const std::size_t colon = volume_id.find(':');
  VolumeName volume{volume_id.substr(0, colon), volume_id.substr(colon + 1)};
  const Storage& storage = storage_named(cluster, volume.storage);
  const std::string file = last_part(volume.name);
  if (storage.holds_files()) {
    parse_file_name(volume);
  } else if (storage.type == "drbd" && matches("pm-[0-9a-f]{8}_[0-9]+", volume.name)) {
    volume.content = "images";
    volume.format = "raw";
    volume.owner = to_vmid(split(file, '_')[1]);
  } else if (matches("(base-[0-9]+-[^/]+/)?(vm|base)-[0-9]+-[^/[:space:]]+", volume.name)) {
    volume.content = "images";
    volume.format = "raw";
    volume.owner = to_vmid(split(file, '-')[1]);
  } else {
    fail("unable to parse " + storage.type.substr(0, 3) + " volume name '" + volume.name + "'");
  }
  volume.is_base = volume.owner != 0 && file.starts_with("base-");
  return volume;
}

std::shared_ptr<Volume> find_volume(Cluster& cluster, const std::string& host,
                                    const std::string& volume_id) {
  const std::size_t colon = volume_id.find(':');
  const auto storage = cluster.storages.find(volume_id.substr(0, colon));
  if (storage == cluster.storages.end() || !includes_host(storage->second.nodes, host)) {
    return nullptr;
  }
  const Shelf& shelf = storage->second.shelf(host);
  const auto found = shelf.find(volume_id.substr(colon + 1));
  return found == shelf.end() ? nullptr : found->second.volume;
}

std::string allocate_volume(Cluster& cluster, const std::string& host, Allocation wanted) {
  Storage& storage = active_storage(cluster, host, wanted.storage);
  take_lock(cluster, storage);
  if (wanted.format.empty()) wanted.format = "raw";
  if (wanted.format != "raw" &&
      !(storage.holds_files() && is_one_of(wanted.format, {"qcow2", "vmdk"}))) {
    fail("unsupported format '" + wanted.format + "'");
  }
  if (wanted.size <= 0 && !storage.holds_files()) fail("volume size may not be zero");
  Shelf& shelf = storage.shelf(host);
  std::string name = wanted.name;
  if (name.empty() && storage.type == "drbd") {
    name = "pm-" + random_text(8, "0123456789abcdef") + "_" + std::to_string(wanted.vmid);
  } else if (name.empty()) {
    name = next_disk_name(shelf, wanted.vmid) + (storage.holds_files() ? "." + wanted.format : "");
  }
  if (storage.holds_files()) name = std::to_string(wanted.vmid) + "/" + name;
  // A thin snapshot does not depend on its origin, so its name does not tell of it.
  if (!wanted.base.empty() && storage.type != "lvmthin") name = wanted.base + "/" + name;
  if (shelf.contains(name)) {
    const VolumeName taken = parse_volume(cluster, storage.name + ":" + name);
    fail("disk image '" + (storage.holds_files() ? storage.path_of(taken) : name) +
         "' already exists");
  }
  const Bytes size = rounded(storage, wanted.size);
  require_room(storage, host, size);
  shelf[name] = {std::make_shared<Volume>(Volume{.size = size}), cluster.unix_time()};
  return storage.name + ":" + name;
}

std::string copy_volume(Cluster& cluster, const std::string& host, const Volume& source,
                        Allocation wanted) {
  wanted.size = source.size;
  std::string id = allocate_volume(cluster, host, std::move(wanted));
  const auto copy = find_volume(cluster, host, id);
  copy->image = source.image;
  copy->data = source.data;
  return id;
}

void free_volume(Cluster& cluster, const std::string& host, const std::string& volume_id) {
  const VolumeName volume = parse_volume(cluster, volume_id);
  Storage& storage = active_storage(cluster, host, volume.storage);
  if (has_linked_clones(cluster, host, volume_id)) {
    fail("base volume '" + volume.name + "' is still in use by linked clones");
  }
  storage.shelf(host).erase(volume.name);
}

std::string make_base_volume(Cluster& cluster, const std::string& host,
                             const std::string& volume_id) {
  const VolumeName volume = parse_volume(cluster, volume_id);
  Storage& storage = active_storage(cluster, host, volume.storage);
  if (storage.type == "lvm" || volume.is_base) return volume_id;
  auto entry = storage.shelf(host).extract(volume.name);
  if (entry.empty()) fail("volume '" + volume_id + "' does not exist");
  const std::string name = replace_all(volume.name, "vm-", "base-");
  entry.key() = name;
  storage.shelf(host).insert(std::move(entry));
  return storage.name + ":" + name;
}

bool has_linked_clones(Cluster& cluster, const std::string& host, const std::string& volume_id) {
  const VolumeName volume = parse_volume(cluster, volume_id);
  return std::ranges::any_of(
      storage_named(cluster, volume.storage).shelf(host),
      [&](const auto& entry) { return entry.first.starts_with(volume.name + "/"); });
}

void store_file(Cluster& cluster, const std::string& host, const VolumeName& file,
                const std::string& bytes) {
  Storage& storage = active_storage(cluster, host, file.storage);
  if (std::ssize(bytes) > storage.size - storage.used(host)) fail("No space left on device");
  storage.shelf(host)[file.name] = {
      std::make_shared<Volume>(Volume{.size = std::ssize(bytes), .image = bytes}),
      cluster.unix_time()};
}

void grow_volume(Cluster& cluster, const std::string& host, const std::string& volume_id,
                 Bytes size) {
  Storage& storage = active_storage(cluster, host, parse_volume(cluster, volume_id).storage);
  take_lock(cluster, storage);
  const auto volume = find_volume(cluster, host, volume_id);
  require_room(storage, host, size - volume->size);
  volume->size = rounded(storage, size);
}

std::string print_disk_size(Bytes size) {
  std::string unit;
  for (const char* next : {"K", "M", "G", "T"}) {
    if (size == 0 || size % 1024 != 0) break;
    size /= 1024;
    unit = next;
  }
  return std::to_string(size) + unit;
}

Bytes read_disk_size(const std::string& text) {
  const std::size_t unit = text.find_first_of("KMGT");
  double size = parse_real(text.substr(0, unit)).value_or(0);
  if (unit != std::string::npos) {
    size *= static_cast<double>(kib << (10 * std::string_view("KMGT").find(text[unit])));
  }
  return static_cast<Bytes>(std::min(size, 1e18));
}

}  // namespace slipway::lab::proxmox
