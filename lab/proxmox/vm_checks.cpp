// What create and config calls check beyond the parameters' formats.

#include <algorithm>

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "lab/proxmox/vm.hpp"

namespace slipway::lab::proxmox {
namespace {

std::string privilege_for(const std::string& key) {
  static const std::map<std::string, std::string> families = {
      {"VM.Config.CPU", "cores cpu cpulimit cpuunits numa smp sockets vcpus"},
      {"VM.Config.Memory", "allow-ksm balloon memory shares"},
      {"VM.Config.HWType", "acpi audio hotplug kvm machine rng scsihw smbios tablet vga watchdog"},
      {"VM.Config.Options",
       "agent autostart bios description keyboard localtime migrate_downtime migrate_speed name "
       "onboot ostype protection reboot startdate startup tags tdf template"},
      {"VM.PowerMgmt", "freeze"},
      {"VM.Config.Disk", "boot bootdisk unused virtiofs vmstatestorage"},
      {"VM.Config.Network", "net"},
      {"VM.Config.Cloudinit|VM.Config.Network",
       "cicustom cipassword citype ciupgrade ciuser ipconfig nameserver searchdomain sshkeys"},
  };
  for (const auto& [privilege, keys] : families) {
    if (is_one_of(key_family(key), split(keys, ' '))) return privilege;
  }
  fail("only root can set '" + key + "' config");
}

void require_device_mapping(const Call& call, const std::string& key, const std::string& value) {
  const Settings device = call.cluster.properties(key, value);
  const bool is_pci = key.starts_with("hostpci");
  if (device.contains("host") && device.at("host") != "spice") {
    fail("only root can set '" + key + "' config for " + (is_pci ? "non-mapped" : "real") +
         " devices");
  }
  if (device.contains("mapping")) {
    call.require((is_pci ? "/mapping/pci/" : "/mapping/usb/") + device.at("mapping"),
                 "Mapping.Use");
  } else if (is_pci) {
    fail("either 'host' or 'mapping' must be set.");
  }
}

void check_ssh_keys(const std::string& encoded) {
  for (const std::string& line : split(percent_decode(encoded), '\n')) {
    if (trim(line).empty() || line.starts_with('#')) continue;
    // The key's own bytes repeat its type after a four-byte length.
    const std::vector<std::string> words = split(trim(line), ' ');
    const auto key = std::ranges::adjacent_find(words, [](const auto& type, const auto& text) {
      const std::string bytes = base64_decode(text).value_or("");
      return !type.empty() && bytes.size() >= type.size() + 40 && bytes.substr(4).starts_with(type);
    });
    if (key == words.end()) fail("SSH public key validation error");
  }
}

void check_cpu_model(const std::string& model) {
  if (matches("host|max|(kvm|qemu)(32|64)|x86-64-v(2|2-AES|3|4)|486|athlon|phenom|core2?duo|"
              "pentium[23]?|Opteron_G[1-5]|custom-.+|(Broadwell|Cascadelake|ClearwaterForest|"
              "Conroe|Cooperlake|EPYC|GraniteRapids|Haswell|Icelake|IvyBridge|KnightsMill|Nehalem|"
              "Penryn|SandyBridge|SapphireRapids|SierraForest|Skylake|Westmere)(-.+)?",
              model)) {
    return;
  }
  reject("cpu", "invalid format - Built-in cputype '" + model +
                    "' is not defined (missing 'custom-' prefix?)\n");
}

void require_root_for_path(const Call& call) {
  if (!call.is_root()) fail("Only root can pass arbitrary filesystem paths.");
}

void check_import_source(const Call& call, const std::string& key, const Settings& drive) {
  const std::string source = drive.at("import-from");
  if (source.starts_with('/')) {
    require_root_for_path(call);
  } else {
    const VolumeName volume = parse_volume(call.cluster, source);
    if (volume.content != "images" && volume.content != "import") {
      reject(key, source + " has wrong type '" + volume.content +
                      "' - needs to be 'images' or 'import'");
    }
    if (volume.owner != 0) {
      call.require("/vms/" + std::to_string(volume.owner), "VM.Clone");
    } else {
      call.require_volume_access(volume);
    }
  }
  if (!is_new_disk(drive) || !drive.at("file").ends_with(":0")) {
    reject(key, "'import-from' requires special syntax - use <storage ID>:0,import-from=<source>");
  }
}

void check_drive(const Call& call, const std::string& key, const Settings& drive) {
  const std::string file = drive.at("file");
  const std::string storage = file.substr(0, file.find(':'));
  const bool says_cdrom = value_or(drive, "media") == "cdrom";
  if (says_cdrom && (key.starts_with("virtio") || drive.contains("format"))) {
    reject(key, "unable to parse drive options");
  }
  if (file == "cdrom") {
    call.require("/", "Sys.Console");
  } else if (file.starts_with('/')) {
    require_root_for_path(call);
  } else if (is_new_disk(drive)) {
    call.require("/storage/" + storage, "Datastore.AllocateSpace");
    if (!storage_named(call.cluster, storage).takes("images")) {
      reject("storage", "storage '" + storage + "' does not support vm images");
    }
  } else if (has_volume(drive) && file != storage + ":cloudinit") {
    const VolumeName volume = parse_volume(call.cluster, file);
    call.require_volume_access(volume);
    if (volume.content != "images" && volume.content != "iso") {
      reject(key, "content type needs to be 'images' or 'iso'");
    }
    if (volume.content == "iso" && !says_cdrom) {
      reject(key, "explicit 'media=cdrom' is required for iso images");
    }
  }
  if (drive.contains("import-from")) check_import_source(call, key, drive);
}

std::string checked_value(const Call& call, const std::string& key, const std::string& value) {
  if (key == "description") return value.substr(0, value.find_last_not_of(" \t\r\n") + 1);
  if (contains(value, "\n")) fail("property contains a line feed");
  if (key == "sshkeys") check_ssh_keys(value);
  if (key == "vmstatestorage") call.require("/storage/" + value, "Datastore.AllocateSpace");
  if (key == "vmgenid" && value == "1") return random_uuid();
  if (key == "cipassword" && !value.starts_with('$')) return "$5$lab$" + checksum("sha256", value);
  if (key == "cpu") {
    check_cpu_model(value_or(call.cluster.properties(key, value), "cputype", "kvm64"));
  }
  if (key_family(key) == "net") {
    require_bridge_access(call, key, value);
    return print_net(call.cluster.properties(key, value));
  }
  if (key_family(key) == "unused") {
    std::string file = call.cluster.properties(key, value).at("file");
    call.require_volume_access(parse_volume(call.cluster, file));
    return file;
  }
  if (!is_drive_key(key)) return value;
  const Settings drive = call.cluster.properties(key, value);
  check_drive(call, key, drive);
  return print_drive(drive);
}

}  // namespace

Settings checked_settings(const Call& call, bool is_new_vm) {
  Settings settings;
  for (const auto& [key, value] : call.parameters) {
    if (key == "cdrom") {
      if (call.has("ide2")) reject(key, "option conflicts with option 'ide2'");
      settings["ide2"] = value + ",media=cdrom";
    } else if (config_rules(call.cluster.setup.major).contains(key)) {
      settings[key] = value;
    }
  }
  for (auto& [key, value] : settings) {
    // Creating needs no VM.Config privilege for drives, and tags are checked in its task.
    if (!is_new_vm || !(is_drive_key(key) || key == "tags")) {
      require_key_privilege(call, key, value);
    }
    value = checked_value(call, key, value);
  }
  return settings;
}

void require_key_privilege(const Call& call, const std::string& key, const std::string& value) {
  if (call.is_root()) return;
  const std::string family = key_family(key);
  if (is_drive_key(key)) {
    const Settings drive = call.cluster.properties(key, value);
    if (is_cloud_init(drive)) call.require_on_vm("VM.Config.Cloudinit");
    call.require_on_vm(is_cdrom(drive) ? "VM.Config.CDROM" : "VM.Config.Disk");
  } else if (family == "serial") {
    if (value != "socket") fail("only root can set '" + key + "' config for real devices");
    call.require_on_vm("VM.Config.HWType");
  } else if (family == "hostpci" || family == "usb") {
    require_mapping_access(call, key, value);
    call.require_on_vm("VM.Config.HWType");
  } else {
    call.require_on_vm(privilege_for(key));
    require_mapping_access(call, key, value);
    if (key == "startup") call.require("/", "Sys.Modify");
  }
}

void require_mapping_access(const Call& call, const std::string& key, const std::string& value) {
  if (call.is_root()) return;
  const std::string family = key_family(key);
  if (family == "hostpci" || family == "usb") {
    require_device_mapping(call, key, value);
  } else if (family == "virtiofs") {
    call.require("/mapping/dir/" + call.cluster.properties(key, value).at("dirid"), "Mapping.Use");
  } else if (family == "rng" &&
             value_or(call.cluster.properties(key, value), "source") == "/dev/hwrng") {
    call.require("/mapping/hwrng", "Mapping.Use");
  }
}

void require_bridge_access(const Call& call, const std::string& key, const std::string& value) {
  const Settings net = call.cluster.properties(key, value);
  if (!net.contains("bridge")) return;
  const BridgeSetup* bridge = call.cluster.find_bridge(call.node, net.at("bridge"));
  const std::string zone =
      bridge == nullptr || bridge->zone.empty() ? "localnetwork" : bridge->zone;
  call.require("/sdn/zones/" + zone + "/" + net.at("bridge") +
                   (net.contains("tag") ? "/" + net.at("tag") : ""),
               "SDN.Use");
}

}  // namespace slipway::lab::proxmox
