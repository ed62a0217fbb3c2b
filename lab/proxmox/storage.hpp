#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "lab/machine/hardware.hpp"
#include "lab/proxmox/setup.hpp"

namespace slipway::lab::proxmox {

struct Cluster;

/// What a volume's name says about it.
struct VolumeName {
  std::string storage;
  std::string name;
  /// "images", "iso", "import" and so on.
  std::string content = {};
  std::string format = {};
  /// The VMID in a disk's name; 0 for a file.
  int owner = 0;
  bool is_base = false;

  [[nodiscard]] std::string id() const { return storage + ":" + name; }
};

struct StoredVolume {
  std::shared_ptr<Volume> volume;
  std::int64_t created_at = 0;
};

/// By volume name.
using Shelf = std::map<std::string, StoredVolume>;

struct Storage : StorageSetup {
  bool is_disabled = false;
  /// By host; a shared storage has one, under "".
  std::map<std::string, Shelf> shelves = {};

  [[nodiscard]] bool holds_files() const;
  [[nodiscard]] bool takes(const std::string& content_type) const;
  [[nodiscard]] bool is_enabled_on(const std::string& host) const;
  Shelf& shelf(const std::string& host) { return shelves[shared ? "" : host]; }
  [[nodiscard]] Bytes used(const std::string& host);
  /// Where a file-based storage keeps that volume.
  [[nodiscard]] std::string path_of(const VolumeName& volume) const;
  /// The error of a task that waited too long for this storage's lock.
  [[nodiscard]] std::string lock_timeout() const;
};

/// Fails if there is no such storage.
Storage& storage_named(Cluster& cluster, const std::string& name);
/// Also fails unless it is enabled on that host.
Storage& enabled_storage(Cluster& cluster, const std::string& host, const std::string& name);
/// Also fails while it is offline.
Storage& active_storage(Cluster& cluster, const std::string& host, const std::string& name);
bool is_offline(const Cluster& cluster, const std::string& host, const std::string& storage);

/// Fails for an unknown storage, or a name that the storage's type cannot have.
VolumeName parse_volume(Cluster& cluster, const std::string& volume_id);
/// Null when it is not there, or not a volume id.
std::shared_ptr<Volume> find_volume(Cluster& cluster, const std::string& host,
                                    const std::string& volume_id);

struct Allocation {
  std::string storage;
  int vmid = 0;
  Bytes size = 0;
  /// Empty for raw.
  std::string format = {};
  /// With its extension on a file-based storage. Empty for the next free vm-N-disk-K.
  std::string name = {};
  /// The name of the base volume, for a linked clone.
  std::string base = {};
};

/// Makes a blank disk, rounded up as the storage does, and returns its id.
std::string allocate_volume(Cluster& cluster, const std::string& host, Allocation wanted);
/// Makes a disk with the content and at least the size of `source`.
std::string copy_volume(Cluster& cluster, const std::string& host, const Volume& source,
                        Allocation wanted);
/// A missing volume is fine.
void free_volume(Cluster& cluster, const std::string& host, const std::string& volume_id);
/// Renames vm-N-... to base-N-... where the storage has templates. Returns the id.
std::string make_base_volume(Cluster& cluster, const std::string& host,
                             const std::string& volume_id);
/// Whether the name of another volume says that it is a linked clone of this one.
bool has_linked_clones(Cluster& cluster, const std::string& host, const std::string& volume_id);
void store_file(Cluster& cluster, const std::string& host, const VolumeName& file,
                const std::string& bytes);
/// Fails when a thick storage lacks the room.
void grow_volume(Cluster& cluster, const std::string& host, const std::string& volume_id,
                 Bytes size);

/// In the largest unit that divides it: "32G", "4248M".
std::string print_disk_size(Bytes size);
/// No unit means bytes.
Bytes read_disk_size(const std::string& text);

}  // namespace slipway::lab::proxmox
