#pragma once

// The calls that copy a template, and the one that reads a file in a guest.

#include <optional>
#include <string>

#include "base/size.hpp"
#include "clients/proxmox/vms.hpp"

namespace slipway::proxmox {

struct VmPlace {
  std::string host;
  int vmid = 0;
};

/// A full clone, on the source's host. `settings` may hold name, description and pool.
Upid clone_vm(Api& api, const VmPlace& source, int new_vmid, const Settings& settings);
/// For a stopped VM. Local disks keep their storage's name unless `storage` is given.
Upid migrate_vm(Api& api, const VmPlace& vm, const std::string& target, const std::string& storage);
/// The config says `template: 1` before the task has converted the disks.
Upid convert_to_template(Api& api, const VmPlace& vm);

/// Through the guest agent. nullopt if the agent answers and cannot open the file.
std::optional<std::string> read_guest_file(Api& api, const VmPlace& vm, const std::string& path,
                                           std::optional<Bytes> count = {});

}  // namespace slipway::proxmox
