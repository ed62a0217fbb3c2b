// Which changes a running VM takes at once, and which are parked until it next starts.

#include <algorithm>

#include "base/text.hpp"
#include "lab/proxmox/vm.hpp"

namespace slipway::lab::proxmox {
namespace {

bool needs_no_device(const std::string& key) {
  static const std::vector<std::string> families = split_list(
      "cicustom cipassword citype ciupgrade ciuser cpulimit cpuunits description hookscript "
      "ipconfig lock migrate_downtime migrate_speed name nameserver onboot protection searchdomain "
      "shares sshkeys startup tablet tags vmstatestorage");
  return is_one_of(key_family(key), families);
}

bool has_hotplug(const Vm& vm, const std::string& feature) {
  const std::string features = value_or(vm.config, "hotplug", "1");
  return is_one_of(feature, split_list(features == "1" ? "network,disk,usb" : features));
}

bool is_pluggable_slot(const Vm& vm, const std::string& key) {
  const std::string family = key_family(key);
  if (family == "net") return has_hotplug(vm, "network");
  return (family == "scsi" || family == "virtio") && has_hotplug(vm, "disk");
}

bool differ(const Settings& a, const Settings& b, const std::string& keys) {
  return std::ranges::any_of(split(keys, ' '), [&](const std::string& key) {
    return value_or(a, key) != value_or(b, key);
  });
}

bool can_plug_drive(const Cluster& cluster, const Vm& vm, const std::string& key) {
  if (key == "efidisk0" || key == "tpmstate0") return false;
  if (!vm.config.contains(key)) return is_pluggable_slot(vm, key);
  const Settings before = cluster.properties(key, vm.config.at(key));
  const Settings after = cluster.properties(key, vm.pending.at(key));
  if (is_cdrom(before) != is_cdrom(after)) fail("unable to change media type");
  if (is_cdrom(before)) return true;
  if (differ(before, after, "file")) return is_pluggable_slot(vm, key);
  return !differ(before, after, "aio cache discard iothread product queues ro ssd vendor");
}

bool can_plug_nic(const Cluster& cluster, const Vm& vm, const std::string& key) {
  const Settings after = cluster.properties(key, vm.pending.at(key));
  const bool is_same_device =
      vm.config.contains(key) &&
      !differ(cluster.properties(key, vm.config.at(key)), after, "macaddr model mtu queues");
  if (!is_same_device && !is_pluggable_slot(vm, key)) return false;
  if (const std::string why = nic_problem(cluster, vm.host, after); !why.empty()) fail(why);
  return true;
}

bool can_plug(const Cluster& cluster, const Vm& vm, const std::string& key) {
  if (is_drive_key(key)) return can_plug_drive(cluster, vm, key);
  if (key_family(key) == "net") return can_plug_nic(cluster, vm, key);
  if (key == "memory") return has_hotplug(vm, "memory");
  if (key == "vcpus") return has_hotplug(vm, "cpu");
  if (key == "balloon") return (value_or(vm.config, key) == "0") == (vm.pending.at(key) == "0");
  return needs_no_device(key);
}

void commit_delete(Cluster& cluster, Vm& vm, const std::string& key) {
  if (is_drive_key(key) && vm.config.contains(key)) {
    release_drive(cluster, vm, cluster.properties(key, vm.config.at(key)),
                  vm.pending_deletes.at(key));
  }
  vm.config.erase(key);
  vm.pending_deletes.erase(key);
}

void commit_value(Cluster& cluster, Vm& vm, const std::string& key) {
  const std::string value = vm.pending.at(key);
  if (is_drive_key(key)) {
    const std::string file = cluster.properties(key, value).at("file");
    if (vm.config.contains(key)) {
      const Settings before = cluster.properties(key, vm.config.at(key));
      if (before.at("file") != file) release_drive(cluster, vm, before, false);
    }
    std::erase_if(vm.config, [&](const auto& entry) {
      return entry.first.starts_with("unused") && entry.second == file;
    });
  }
  vm.config[key] = value;
  vm.pending.erase(key);
}

}  // namespace

void apply_pending(Cluster& cluster, Vm& vm) {
  for (const auto& entry : std::map(vm.pending_deletes)) commit_delete(cluster, vm, entry.first);
  for (const auto& entry : Settings(vm.pending)) commit_value(cluster, vm, entry.first);
}

void hotplug_pending(Cluster& cluster, Vm& vm, const std::set<std::string>& keys) {
  ApiError::Details errors;
  bool has_new_hardware = false;
  for (const std::string& key : keys) {
    try {
      if (vm.pending_deletes.contains(key) &&
          (needs_no_device(key) || is_pluggable_slot(vm, key))) {
        if (key_family(key) == "net" && vm.config.contains(key) && !vm.guest->releases_devices())
          fail("error on hot-unplugging device '" + key + "'");
        commit_delete(cluster, vm, key);
      } else if (vm.pending.contains(key) && can_plug(cluster, vm, key)) {
        commit_value(cluster, vm, key);
      } else {
        continue;
      }
      has_new_hardware = has_new_hardware || !needs_no_device(key);
    } catch (const ApiError& error) {
      errors[key] = std::string("hotplug problem - ") + error.what();
    }
  }
  if (has_new_hardware) refresh_hardware(cluster, vm);
  if (!errors.empty()) reject(errors);
}

}  // namespace slipway::lab::proxmox
