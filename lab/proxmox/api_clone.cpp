// Clones and templates.

#include <fmt/core.h>

#include "base/random.hpp"
#include "base/text.hpp"
#include "lab/proxmox/vm.hpp"

namespace slipway::lab::proxmox {
namespace {

bool is_full_clone(const Call& call) {
  return call.has("full") ? call.flag("full") : !call.vm().is_template();
}

std::string target_of(const Call& call) { return value_or(call.parameters, "target", call.node); }

void check_request(const Call& call) {
  Cluster& cluster = call.cluster;
  const std::string target = target_of(call);
  if (call.has("pool") && !cluster.access.pools.contains(call.text("pool"))) {
    forbid("pool '" + call.text("pool") + "' does not exist");
  }
  if (cluster.find_host(target) == nullptr) fail("no such cluster node '" + target + "'");
  cluster.require_quorum();
  if (call.has("storage")) {
    const Storage& storage = enabled_storage(cluster, call.node, call.text("storage"));
    if (!storage.takes("images")) {
      reject("storage", "storage '" + storage.name + "' does not support vm images");
    }
    enabled_storage(cluster, target, storage.name);
    if (target != call.node && !storage.shared) {
      fail("can't clone to non-shared storage '" + storage.name + "'");
    }
  }
  if (const auto source = cluster.vms.find(call.vmid());
      source == cluster.vms.end() || source->second.host != call.node) {
    fail("unable to find configuration file for VM " + call.text("vmid") + " on node '" +
         call.node + "'");
  }
  call.vm().require_unlocked();
  if (call.has("snapname")) fail("snapshot '" + call.text("snapname") + "' does not exist");
  for (const std::string key : {"storage", "format"}) {
    if (call.has(key) && !is_full_clone(call)) {
      fail("parameter '" + key + "' not allowed for linked clones");
    }
  }
}

/// Checks the source's disks and NICs, and adds what copying them takes.
void plan_clone(const Call& call, Work& work) {
  Cluster& cluster = call.cluster;
  const Vm& source = call.vm();
  for (const auto& [key, drive] : volumes_of(cluster, source.config)) {
    if (!is_drive_key(key)) continue;
    const VolumeName volume = parse_volume(cluster, drive.at("file"));
    if (target_of(call) != call.node && !storage_named(cluster, volume.storage).shared) {
      fail("can't clone VM to node '" + target_of(call) + "' (VM uses local storage)");
    }
    if (is_cdrom(drive) && !is_cloud_init(drive)) continue;
    const std::string storage = value_or(call.parameters, "storage", volume.storage);
    call.require("/storage/" + storage, "Datastore.AllocateSpace");
    const bool is_copied = is_full_clone(call) && !is_cloud_init(drive);
    if (!is_full_clone(call) && !is_cloud_init(drive) && !volume.is_base) {
      fail("Linked clone feature is not supported for '" + volume.id() + "' (" + key + ")");
    }
    work.storages.push_back(storage);
    work.duration += is_copied && key != "efidisk0" ? durations::copy_disk : durations::allocate;
  }
  for (const auto& [key, value] : source.config) {
    require_mapping_access(call, key, value);
    if (key == "vmstatestorage") call.require("/storage/" + value, "Datastore.AllocateSpace");
    if (key_family(key) == "net") require_bridge_access(call, key, value);
  }
}

void require_free_id(const Call& call, bool on_any_host) {
  const auto taken = call.cluster.vms.find(call.vmid("newid"));
  if (taken == call.cluster.vms.end()) return;
  if (taken->second.host == call.node) {
    fail("unable to create VM " + call.text("newid") + ": config file already exists");
  }
  if (!on_any_host) return;
  fail(
      fmt::format("close (rename) atomic file '/etc/pve/nodes/{}/qemu-server/{}.conf' failed: "
                  "File exists",
                  call.node, call.text("newid")));
}

/// The source's config without its disks, and with a new identity.
Settings cloned_config(const Call& call) {
  Settings config;
  for (const auto& [key, value] : call.vm().config) {
    if (key_family(key) == "net") {
      Settings net = call.cluster.properties(key, value);
      net.erase("macaddr");
      config[key] = print_net(net);
    } else if (!is_drive_key(key) && key_family(key) != "unused" && key != "template") {
      config[key] = value;
    }
  }
  Settings smbios = call.cluster.properties("smbios1", value_or(config, "smbios1"));
  smbios["uuid"] = random_uuid();
  config["smbios1"] = print_properties(smbios, "");
  if (config.contains("vmgenid")) config["vmgenid"] = random_uuid();
  config["name"] = value_or(call.parameters, "name",
                            "Copy-of-VM-" + value_or(config, "name", call.text("vmid")));
  if (call.has("description")) config["description"] = call.text("description");
  config["lock"] = "clone";
  return config;
}

std::string clone_drive(const Call& call, Settings drive, std::vector<std::string>& created) {
  Cluster& cluster = call.cluster;
  const VolumeName name = parse_volume(cluster, drive.at("file"));
  active_storage(cluster, call.node, name.storage);
  const auto source = find_volume(cluster, call.node, name.id());
  if (!source) fail("volume '" + name.id() + "' does not exist");
  Allocation wanted{.storage = value_or(call.parameters, "storage", name.storage),
                    .vmid = call.vmid("newid")};
  const bool is_file = storage_named(cluster, wanted.storage).holds_files();
  if (is_file) {
    wanted.format =
        is_full_clone(call) ? value_or(call.parameters, "format", name.format) : "qcow2";
  }
  if (is_cloud_init(drive)) {
    wanted.name = "vm-" + call.text("newid") + "-cloudinit" + (is_file ? "." + wanted.format : "");
  } else if (!is_full_clone(call)) {
    wanted.base = name.name;
  }
  drive["file"] = created.emplace_back(copy_volume(cluster, call.node, *source, wanted));
  drive["size"] = print_disk_size(source->size);
  return print_drive(drive);
}

void finish_clone(const Call& call, std::vector<std::string>& created) {
  Cluster& cluster = call.cluster;
  Vm& clone = cluster.vm_on(call.node, call.vmid("newid"));
  require_writable_config(cluster, clone);
  for (const auto& [key, value] : call.vm().config) {
    if (!is_drive_key(key)) continue;
    const Settings drive = cluster.properties(key, value);
    const bool is_kept = !has_volume(drive) || (is_cdrom(drive) && !is_cloud_init(drive));
    clone.config[key] = is_kept ? value : clone_drive(call, drive, created);
  }
  clone.config.erase("lock");
  clone.host = target_of(call);
  if (const auto pool = cluster.access.pools.find(call.text("pool"));
      pool != cluster.access.pools.end()) {
    pool->second.vms.insert(clone.vmid);
  }
}

Value clone_vm(Call& call) {
  Work work{.type = "qmclone",
            .id = call.text("vmid"),
            .duration = durations::configure,
            .locked_vm = call.vmid(),
            .shares_lock = true,
            .error_prefix = "clone failed: "};
  check_request(call);
  plan_clone(call, work);
  require_free_id(call, false);
  // The id is claimed only inside the task, so there is room for another client.
  maybe_steal_vmid(call, call.vmid("newid"));
  struct Progress {
    bool has_claimed_id = false;
    std::vector<std::string> created;
  };
  const auto progress = std::make_shared<Progress>();
  work.begin = [call, progress](Task&) {
    call.vm().require_unlocked();
    require_free_id(call, true);
    const int vmid = call.vmid("newid");
    call.cluster.vms[vmid] = {.vmid = vmid, .host = call.node, .config = cloned_config(call)};
    progress->has_claimed_id = true;
  };
  work.finish = [call, progress](Task&) { finish_clone(call, progress->created); };
  work.undo = [call, progress] {
    discard_volumes(call.cluster, call.node, progress->created);
    if (progress->has_claimed_id) call.cluster.vms.erase(call.vmid("newid"));
  };
  return spawn(call, std::move(work));
}

Vm& convertible_vm(const Call& call) {
  Vm& vm = call.unlocked_vm();
  if (!vm.snapshots.empty()) fail("unable to create template, because VM contains snapshots");
  if (vm.is_template() && !call.has("disk")) fail("you can't convert a template to a template");
  if (vm.is_running()) fail("you can't convert a VM to template if VM is running");
  require_writable_config(call.cluster, vm);
  return vm;
}

Value make_template(Call& call) {
  return spawn(call, {.type = "qmtemplate",
                      .id = call.text("vmid"),
                      .duration = durations::make_template,
                      .locked_vm = convertible_vm(call).vmid,
                      .begin = [call](Task&) { convertible_vm(call).config["template"] = "1"; },
                      .finish = [call](Task&) { convert_disks_to_base(call.cluster, call.vm()); }});
}

}  // namespace

Routes clone_routes() {
  return {
      {"POST", vm_path + "/clone",
       "newid:!" + vmid_rule +
           " bwlimit:int[0..] description:text format:text(raw|qcow2|vmdk) full:bool "
           "name:text#dns-name pool:text#pool snapname:text[..40]#configid storage:text#storage "
           "target:text#node",
       "/vms/{vmid} VM.Clone and /vms/{newid} VM.Allocate or /pool/{pool} VM.Allocate", clone_vm},
      {"POST", vm_path + "/template", "disk:" + drive_key_rule(), "/vms/{vmid} VM.Allocate",
       make_template},
  };
}

}  // namespace slipway::lab::proxmox
