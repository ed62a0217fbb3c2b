// The keys of a VM's config and of its property strings, in the notation of rules.hpp.

#include <mutex>

#include "base/text.hpp"
#include "lab/proxmox/rules.hpp"

namespace slipway::lab::proxmox {
namespace {

const std::string uuid = "[a-fA-F0-9]{8}(-[a-fA-F0-9]{4}){3}-[a-fA-F0-9]{12}";
const std::string id_ranges = "[0-9]+(-[0-9]+)?(;[0-9]+(-[0-9]+)?)*";
const std::string volume_words =
    " file:*!text#drive-file volume:@file import-from:text#source size:text#disk-size ";
const std::string disk_formats = " format:text(raw|qcow|qed|qcow2|vmdk|cloop) ";

std::string drive_words() {
  std::string words = volume_words + disk_formats + R"(
      aio:text(native|threads|io_uring) backup:bool detect_zeroes:bool discard:text(ignore|on)
      cache:text(none|writethrough|writeback|unsafe|directsync) media:text(cdrom|disk)
      replicate:bool rerror:text(ignore|report|stop) werror:text(enospc|ignore|report|stop)
      serial:text[..60]#urlencoded shared:bool snapshot:bool
      8/cyls:int 8/heads:int 8/secs:int 8/trans:text(none|lba|auto) )";
  for (const std::string way : {"", "_rd", "_wr"}) {
    words += replace_all(
        "bps$:int iops$:int iops$_max:int mbps$:real mbps$_max:real bps$_max_length:int[1..] "
        "iops$_max_length:int[1..] ",
        "$", way);
    if (way.empty()) continue;
    words += replace_all("bps$_length:@bps$_max_length iops$_length:@iops$_max_length ", "$", way);
  }
  return words;
}

std::string net_words() {
  const std::string models =
      "e1000|e1000-82540em|e1000-82544gc|e1000-82545em|e1000e|i82551|i82557b|i82559er|ne2k_isa|"
      "ne2k_pci|pcnet|rtl8139|virtio|vmxnet3";
  std::string words = "model:*!text(" + models + ") trunks:text~" + id_ranges + R"(
      bridge:text#bridge firewall:bool link_down:bool macaddr:text#mac mtu:int[1..65520]
      queues:int[0..64] rate:real[0..] tag:int[1..4094] )";
  for (const std::string& model : split(models, '|')) words += model + ":@macaddr@model ";
  return words;
}

std::string smbios_words() {
  std::string words = "base64:bool uuid:text~" + uuid;
  for (const char* field : {"family", "manufacturer", "product", "serial", "sku", "version"}) {
    words += std::string(" ") + field + ":text~[A-Za-z0-9+/]+={0,2}";
  }
  return words;
}

std::map<std::string, std::string> property_words() {
  const std::string emulated = drive_words() + "ssd:bool wwn:text~0x[0-9a-fA-F]{16} ";
  const std::string release = R"([0-9]+(\.[0-9]+)+(\+pve[0-9]+)?)";
  return {
      {"agent",
       "enabled:*!bool fstrim_cloned_disks:bool type:text(virtio|isa) 8/freeze-fs-on-backup:bool "
       "9/freeze-fs:bool 9/freeze-fs-on-backup:@freeze-fs 9/guest-fsfreeze:@freeze-fs"},
      {"audio", "device:!text(ich9-intel-hda|intel-hda|AC97) driver:text(spice|none)"},
      {"boot", "legacy:*text~[acdn]{1,4} order:text#boot-device-list"},
      {"cicustom", "meta:text#volume network:text#volume user:text#volume vendor:text#volume"},
      {"cpu",
       "cputype:*text~[[:alnum:]_.-]+ hidden:bool hv-vendor-id:text~[a-zA-Z0-9]{1,12} "
       "phys-bits:text "
       "guest-phys-bits:int[32..64] reported-model:text "
       "flags:text~[+-][a-zA-Z0-9._-]+(;[+-][a-zA-Z0-9._-]+)*"},
      {"efidisk", volume_words + disk_formats +
                      "efitype:text(2m|4m) ms-cert:text(2011|2023|2023w|2023k) "
                      "pre-enrolled-keys:bool"},
      {"hostpci",
       "host:*text mapping:text#configid pcie:bool rombar:bool romfile:text x-vga:bool "
       "legacy-igd:bool mdev:text~[^/.:]+ vendor-id:text device-id:text sub-vendor-id:text "
       "sub-device-id:text 9/driver:text(vfio|keep)"},
      {"ide", emulated + "model:text[..120]#urlencoded"},
      {"ipconfig", "ip:text#ipv4-config gw:text#ipv4^ip ip6:text#ipv6-config gw6:text#ipv6^ip6"},
      {"ivshmem", "name:text~[a-zA-Z0-9-]+ size:!int[1..]"},
      {"machine",
       "enable-s3:bool enable-s4:bool viommu:text(intel|virtio) 9/aw-bits:real[32..64] "
       "type:*text[..40]~pc|q35|virt|pc(-i440fx|-q35)?-" +
           release + "(\\.pxe)?|virt-" + release},
      {"memory", "current:*!int[16..]"},
      {"net", net_words()},
      {"numa", "cpus:!text~" + id_ranges + " hostnodes:text~" + id_ranges +
                   " memory:real policy:text(preferred|bind|interleave)"},
      {"rng", "source:*!text(/dev/urandom|/dev/random|/dev/hwrng) max_bytes:int period:int"},
      {"sata", emulated},
      {"scsi", emulated + "iothread:bool queues:int[2..] ro:bool scsiblock:bool "
                          "product:text~[A-Za-z0-9_[:space:]-]{0,16} "
                          "vendor:text~[A-Za-z0-9_[:space:]-]{0,8}"},
      {"smbios", smbios_words()},
      {"spice", "foldersharing:bool videostreaming:text(off|all|filter)"},
      {"tpmstate", volume_words + "version:text(v1.2|v2.0) 9/format:text(raw|qcow2|vmdk)"},
      {"unused", "file:*!text#volume volume:@file"},
      {"usb",
       "mapping:text#configid usb3:bool host:*text~(0x)?[0-9A-Fa-f]{4}:(0x)?[0-9A-Fa-f]{4}|"
       "[0-9]+-[0-9]+(\\.[0-9]+)*|[Ss][Pp][Ii][Cc][Ee]"},
      {"vga",
       "clipboard:text(vnc) memory:int[4..512] type:*text(cirrus|qxl|qxl2|qxl3|qxl4|none|serial0|"
       "serial1|serial2|serial3|std|virtio|virtio-gl|vmware)"},
      {"virtio", drive_words() + "iothread:bool ro:bool"},
      {"virtiofs",
       "dirid:*!text#configid cache:text(auto|always|metadata|never) direct-io:bool "
       "expose-acl:bool expose-xattr:bool"},
      {"watchdog",
       "model:*text(i6300esb|ib700) action:text(reset|shutdown|poweroff|pause|debug|none)"},
  };
}

}  // namespace

const Rules* property_format(const std::string& format, int major) {
  static const std::map<std::string, std::string> words = property_words();
  const auto found = words.find(format);
  if (found == words.end()) return nullptr;
  static std::mutex mutex;
  static std::map<std::pair<std::string, int>, Rules> parsed;
  const std::lock_guard lock(mutex);
  Rules& rules = parsed[{format, major}];
  if (rules.empty()) rules = parse_rules(found->second, major);
  return &rules;
}

std::string config_words() {
  return "vmgenid:text~[01]|" + uuid +
         R"(
      acpi:bool affinity:text agent:text#agent 9/allow-ksm:bool amd-sev:text
      arch:text(x86_64|aarch64) args:text audio0:text#audio autostart:bool balloon:int[0..]
      bios:text(seabios|ovmf) boot:text#boot bootdisk:text~(ide|sata|scsi|virtio)[0-9]+
      cdrom:text#ide cicustom:text#cicustom cipassword:text ciupgrade:bool ciuser:text
      citype:text(configdrive2|nocloud|opennebula) cores:int[1..] cpu:text#cpu
      cpulimit:real[0..128] cpuunits:int[1..262144] description:text[..8192]
      efidisk0:text#efidisk freeze:bool hookscript:text#volume hostpci%16:text#hostpci
      hotplug:text#hotplug-list hugepages:text(any|2|1024) ide%4:text#ide 9/intel-tdx:text
      ipconfig%32:text#ipconfig ivshmem:text#ivshmem keephugepages:bool kvm:bool localtime:bool
      machine:text#machine memory:text#memory migrate_downtime:real[0..] migrate_speed:int[0..]
      name:text#dns-name nameserver:text#address-list net%32:text#net numa:bool numa%8:text#numa
      onboot:bool ostype:text(other|wxp|w2k|w2k3|w2k8|wvista|win7|win8|win10|win11|l24|l26|solaris)
      parallel%3:text~/dev/(parport|usb/lp)[0-9]+ protection:bool reboot:bool rng0:text#rng
      sata%6:text#sata scsi%31:text#scsi searchdomain:text serial%4:text~/dev/.+|socket
      scsihw:text(lsi|lsi53c810|virtio-scsi-pci|virtio-scsi-single|megasas|pvscsi)
      shares:int[0..50000] smbios1:text[..512]#smbios smp:int[1..] sockets:int[1..]
      spice_enhancements:text#spice sshkeys:text#urlencoded startup:text#startup-list
      startdate:text~now|[0-9]{4}(-[0-9]{1,2}){2}(T[0-9]{1,2}(:[0-9]{1,2}){2})?
      tablet:bool tags:text#tag-list tdf:bool template:bool tpmstate0:text#tpmstate
      unused%256:text#unused usb%14:text#usb vcpus:int[1..] vga:text#vga virtio%16:text#virtio
      virtiofs%10:text#virtiofs vmstatestorage:text#storage watchdog:text#watchdog )"
         "lock:text(backup|clone|create|migrate|rollback|snapshot|snapshot-delete|suspending|"
         "suspended) keyboard:text(de|de-ch|da|en-gb|en-us|es|fi|fr|fr-be|fr-ca|fr-ch|hu|is|it|ja|"
         "lt|mk|nl|no|pl|pt|pt-br|sv|sl|tr) ";
}

const Rules& config_rules(int major) {
  static const Rules eight = parse_rules(config_words(), 8);
  static const Rules nine = parse_rules(config_words(), 9);
  return major == 8 ? eight : nine;
}

}  // namespace slipway::lab::proxmox
