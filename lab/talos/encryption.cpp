#include <algorithm>

#include "base/text.hpp"
#include "lab/talos/disks.hpp"

namespace slipway::lab::talos {
namespace {

std::string key_holder(const MachineConfig& config, const std::string& id) {
  const Value* encryption = &config["machine.systemDiskEncryption"][to_lower(id)];
  const bool is_users = id.starts_with("u-");
  for (const Value* document : config.all(is_users ? "UserVolumeConfig" : "VolumeConfig")) {
    if ((*document)["name"].text() == id.substr(is_users ? 2 : 0) &&
        document->contains("encryption"))
      encryption = &(*document)["encryption"];
  }
  for (const char* holder : {"nodeID", "tpm", "kms", "static"}) {
    if ((*encryption)["keys"][0].contains(holder)) return holder;
  }
  return "none";
}

}  // namespace

void unlock_volumes(const MachineConfig& config, bool has_usable_tpm,
                    const std::vector<Disk>& disks, std::vector<VolumeStatus>& volumes) {
  for (VolumeStatus& volume : volumes) {
    const auto disk = std::ranges::find(disks, volume.parent_location, &Disk::path);
    if (disk == disks.end() || !volume.error.empty()) continue;
    const std::string wanted = key_holder(config, volume.id);
    Value& lock = disk->drive.volume->data.at("locks").at(volume.id);
    if (wanted == "tpm" && !has_usable_tpm) {
      volume.error = "failed to enroll the TPM2 key, as SecureBoot is disabled or there is no TPM";
      continue;
    }
    if (lock.is_null()) lock = wanted;
    volume.lock = lock.text();
    if (volume.lock != wanted) volume.error = "block dev type mismatch";
  }
}

}  // namespace slipway::lab::talos
