#include "fleet/load/proxmox_options.hpp"

#include <span>
#include <vector>

#include "base/text.hpp"
#include "fleet/load/context.hpp"
#include "fleet/load/proxmox_values.hpp"

namespace slipway::fleet {
namespace {

/// In these lists, `#` stands for a slot's number.
struct Managed {
  const char* keys;
  const char* hint;
};

constexpr const char* passed_vm_options =
    "acpi allow-ksm audio0 autostart balloon cpulimit cpuunits freeze hotplug keyboard kvm "
    "localtime machine migrate_downtime migrate_speed numa numa# onboot ostype protection reboot "
    "rng0 serial# shares sockets startdate startup tablet tags tdf usb# vcpus vga virtiofs# "
    "vmstatestorage watchdog";

constexpr const char* root_only_vm_options =
    "affinity amd-sev arch args hookscript hugepages intel-tdx ivshmem keephugepages lock "
    "parallel# "
    "skiplock spice_enhancements";

constexpr Managed managed_vm_options[] = {
    {"cores smp", "use the pool's own key, cores"},
    {"memory", "use the pool's own key, memory"},
    {"cpu", "use the pool's own key, cpu"},
    {"bios efidisk0", "use the pool's own key, firmware"},
    {"scsi# sata# ide# virtio# unused# cdrom scsihw tpmstate0", "disks go under disk and disks"},
    {"net# ipconfig# nameserver searchdomain", "use the cluster's network, or the pool's nics"},
    {"hostpci#", "use the pool's own key, pci"},
    {"cicustom cipassword citype ciupgrade ciuser sshkeys",
     "use the cluster's sshKeys and cloudInit, or talos.patches"},
    {"vmid node", "pin them under nodes.<n>, as vmid and host"},
    {"pool", "use proxmox.pool"},
    {"name description smbios1 vmgenid", "remove it: this is how slipway knows its own VMs"},
    {"agent boot bootdisk template delete revert force digest", "remove it"},
};

constexpr const char* passed_disk_options =
    "aio backup bps bps_max_length bps_rd bps_rd_length bps_rd_max_length bps_wr bps_wr_length "
    "bps_wr_max_length cache detect_zeroes discard format iops iops_max iops_max_length iops_rd "
    "iops_rd_length iops_rd_max iops_rd_max_length iops_wr iops_wr_length iops_wr_max "
    "iops_wr_max_length iothread mbps mbps_max mbps_rd mbps_rd_max mbps_wr mbps_wr_max queues "
    "replicate rerror ro scsiblock shared snapshot werror";

constexpr Managed managed_disk_options[] = {
    {"size ssd", "use the disk's own key of that name"},
    {"cyls heads secs trans", "remove it: Proxmox 9 no longer takes a disk's geometry"},
    {"file volume media import-from", "remove it: slipway allocates the volume itself"},
    {"serial wwn vendor product", "remove it: it changes the name by which a node finds the disk"},
};

bool is_listed(const std::string& key, const char* list) {
  const std::vector<std::string> names = split(list, ' ');
  const std::size_t stem = key.find_last_not_of("0123456789") + 1;
  return is_one_of(key, names) ||
         (stem < key.size() && is_one_of(key.substr(0, stem) + "#", names));
}

std::optional<OptionRefusal> refuse(const std::string& key, const char* passed,
                                    std::span<const Managed> managed) {
  if (is_listed(key, passed)) return std::nullopt;
  for (const Managed& group : managed) {
    if (is_listed(key, group.keys)) return OptionRefusal{"is managed by slipway", group.hint};
  }
  return OptionRefusal{
      "is not a Proxmox option",
      suggest(key, split(replace_all(passed, "#", "0"), ' '), "spell it as `man qm.conf` does")};
}

}  // namespace

std::optional<OptionRefusal> refuse_vm_option(const std::string& key, const std::string& value) {
  const std::string root_only = "can be set only by root@pam, never with an API token";
  if (is_listed(key, root_only_vm_options)) {
    return OptionRefusal{root_only, "remove it, and set it on the VM by hand"};
  }
  if (is_listed(key, "serial#") && value != "socket") {
    return OptionRefusal{root_only + ", when it names a device", "write socket"};
  }
  if (is_listed(key, "usb#") && !contains(value, "mapping=") && !contains(value, "spice")) {
    return OptionRefusal{root_only + ", when it names a device",
                         "make a USB resource mapping, and write mapping=<name>"};
  }
  if (auto refusal = refuse(key, passed_vm_options, managed_vm_options)) return refusal;
  return refuse_vm_value(key, value);
}

std::optional<OptionRefusal> refuse_disk_option(const std::string& key, const std::string& value) {
  if (auto refusal = refuse(key, passed_disk_options, managed_disk_options)) return refusal;
  return refuse_disk_value(key, value);
}

}  // namespace slipway::fleet
