// Reading and changing a VM's config. Every change is first written as pending, then applied as
// far as the VM's state allows; a failure leaves the keys before it written.

#include <algorithm>

#include "base/text.hpp"
#include "lab/proxmox/vm.hpp"

namespace slipway::lab::proxmox {
namespace {

Value shown_value(const Call& call, const std::string& key, const std::string& value) {
  if (key == "cipassword") return "**********";
  return typed_value(config_rules(call.cluster.setup.major), key, value);
}

Value get_config(Call& call) {
  const Vm& vm = call.vm();
  if (call.has("snapshot")) fail("snapshot '" + call.text("snapshot") + "' does not exist");
  Settings config = vm.config;
  if (!call.flag("current")) {
    for (const auto& [key, value] : vm.pending) config[key] = value;
    for (const auto& entry : vm.pending_deletes) config.erase(entry.first);
  }
  Value reply = Value::map({{"digest", config_digest(vm)}});
  for (const auto& [key, value] : config) reply.set(key, shown_value(call, key, value));
  return reply;
}

Value get_pending(Call& call) {
  const Vm& vm = call.vm();
  std::map<std::string, Value> rows;
  rows["digest"].set("value", config_digest(vm));
  for (const auto& [key, value] : vm.config) rows[key].set("value", shown_value(call, key, value));
  for (const auto& [key, value] : vm.pending) {
    rows[key].set("pending", shown_value(call, key, value));
  }
  for (const auto& [key, destroy] : vm.pending_deletes) rows[key].set("delete", destroy ? 2 : 1);
  Value list = Value::list();
  for (auto& [key, row] : rows) list.push(row.set("key", key));
  return list;
}

struct Update {
  Settings settings;
  std::vector<std::string> deletes;
  std::vector<std::string> reverts;
};

Update read_update(const Call& call) {
  Update update{checked_settings(call, false), split_list(call.text("delete")),
                split_list(call.text("revert"))};
  if (update.settings.empty() && update.deletes.empty() && update.reverts.empty()) {
    fail("no options specified");
  }
  std::ranges::replace(update.deletes, std::string("cdrom"), std::string("ide2"));
  for (const std::string verb : {"delete", "revert"}) {
    for (const std::string& key : verb == "delete" ? update.deletes : update.reverts) {
      if (update.settings.contains(key)) {
        reject("delete",
               "you can't use '-" + key + "' and -" + verb + " " + key + "' at the same time");
      }
      if (!config_rules(call.cluster.setup.major).contains(key)) {
        reject(verb, "unknown option '" + key + "'");
      }
    }
  }
  return update;
}

Vm& checked_vm(const Call& call, const Update& update) {
  check_digest(call, call.vm());
  Vm& vm = call.unlocked_vm();
  Settings merged = update.settings;
  merged.insert(vm.pending.begin(), vm.pending.end());
  merged.insert(vm.config.begin(), vm.config.end());
  if ((call.has("memory") || call.has("balloon")) &&
      number_or(merged, "balloon", 0) > memory_of(call.cluster, merged) / mib) {
    fail("balloon value too large (must be smaller than assigned memory)");
  }
  return vm;
}

/// Writes one update's changes as pending.
class Editor {
 public:
  Editor(const Call& call, Vm& vm, const Update& update) : call_(call), vm_(vm), update_(update) {
    if (contains(value_or(vm.config, "boot"), "order=")) {
      boot_order_ = boot_order(call.cluster, vm.config);
    }
  }

  void revert(const std::string& key) {
    drop_pending_value(key);
    vm_.pending_deletes.erase(key);
  }

  void remove(const std::string& key) {
    const std::string value = value_or(vm_.config, key, value_or(vm_.pending, key));
    if (value.empty()) return;
    require_old_value_access(key, value);
    const bool is_unused = key_family(key) == "unused";
    if ((is_unused || is_drive_key(key)) && value_or(vm_.config, "protection") == "1") {
      fail("can't remove " + (is_unused ? "unused disk '" + value : "drive '" + key) +
           "' - protection mode enabled");
    }
    if (std::erase(boot_order_, key) > 0) write("boot", print_boot_order(boot_order_));
    drop_pending_value(key);
    if (is_unused) {
      call_.require("/storage/" + value.substr(0, value.find(':')), "Datastore.AllocateSpace");
      release_drive(call_.cluster, vm_, {{"file", value}}, true);
      vm_.config.erase(key);
    } else if (vm_.config.contains(key)) {
      vm_.pending_deletes[key] = call_.flag("force");
      changed_.insert(key);
    }
  }

  void set(const std::string& key, const std::string& value) {
    if (vm_.config.contains(key)) require_old_value_access(key, vm_.config.at(key));
    if (is_drive_key(key)) {
      set_drive(key, value);
    } else if (key == "boot" && contains(value, "order=")) {
      set_boot_order(boot_order(call_.cluster, {{key, value}}));
    } else if (value.empty() || (key == "tags" && split_list(value).empty())) {
      remove(key);
    } else {
      write(key, key == "tags" ? normalise_tags(value) : value);
    }
  }

  [[nodiscard]] const std::set<std::string>& changed() const { return changed_; }

 private:
  void write(const std::string& key, const std::string& value) {
    changed_.insert(key);
    vm_.pending_deletes.erase(key);
    vm_.pending[key] = value;
    if (value_or(vm_.config, key) == value) vm_.pending.erase(key);
  }

  void require_old_value_access(const std::string& key, const std::string& value) const {
    require_key_privilege(call_, key, value);
    if (key_family(key) == "net") require_bridge_access(call_, key, value);
  }

  [[nodiscard]] std::string file_of(const std::string& key, const std::string& value) const {
    return value_or(call_.cluster.properties(key, value), "file");
  }

  /// A disk that was only ever pending must not be lost with its value.
  void drop_pending_value(const std::string& key, const std::string& kept_file = {}) {
    const auto dropped = vm_.pending.extract(key);
    if (dropped.empty() || !is_drive_key(key)) return;
    const std::string file = file_of(key, dropped.mapped());
    if (file == kept_file || file == file_of(key, value_or(vm_.config, key))) return;
    release_drive(call_.cluster, vm_, call_.cluster.properties(key, dropped.mapped()), false);
  }

  void set_drive(const std::string& key, const std::string& value) {
    drop_pending_value(key, file_of(key, value));
    std::vector<std::string> created;
    write(key, realise_drive(call_, vm_, key, value, created));
    const Settings drive = call_.cluster.properties(key, value);
    if (is_cdrom(drive) && !is_cloud_init(drive) && !boot_order_.empty() &&
        !is_one_of(key, boot_order_)) {
      // From the order that the config had, so this overwrites a `boot` in the same call.
      boot_order_.push_back(key);
      write("boot", print_boot_order(boot_order_));
    }
  }

  void set_boot_order(const std::vector<std::string>& devices) {
    for (const std::string& device : devices) {
      const bool exists = vm_.config.contains(device) || vm_.pending.contains(device) ||
                          update_.settings.contains(device);
      if (exists && !is_one_of(device, update_.deletes)) continue;
      fail("invalid bootorder: device '" + device + "' does not exist'");
    }
    write("boot", print_boot_order(devices));
  }

  const Call& call_;
  Vm& vm_;
  const Update& update_;
  std::vector<std::string> boot_order_;
  std::set<std::string> changed_;
};

void run_update(const Call& call, const Update& update) {
  Vm& vm = checked_vm(call, update);
  require_writable_config(call.cluster, vm);
  Editor editor(call, vm, update);
  for (const std::string& key : update.reverts) editor.revert(key);
  for (const std::string& key : update.deletes) editor.remove(key);
  for (const auto& [key, value] : update.settings) editor.set(key, value);
  if (vm.is_running()) {
    hotplug_pending(call.cluster, vm, editor.changed());
  } else {
    apply_pending(call.cluster, vm);
  }
}

Value put_config(Call& call) {
  const Update update = read_update(call);
  require_file_lock(call.cluster, checked_vm(call, update).vmid);
  run_update(call, update);
  return {};
}

Value post_config(Call& call) {
  const Update update = read_update(call);
  Work work{.type = "qmconfig",
            .id = call.text("vmid"),
            .duration = durations::configure,
            .locked_vm = checked_vm(call, update).vmid,
            .finish = [call, update](Task&) { run_update(call, update); }};
  plan_disk_work(call.cluster, update.settings, work);
  const std::string upid = spawn(call, std::move(work));
  Task& task = call.cluster.tasks.back();
  if (!finish_within(call.cluster, task, number_or(call.parameters, "background_delay", 0) * 1s)) {
    return upid;
  }
  if (task.has_failed()) fail("failed to update VM " + call.text("vmid") + ": " + task.exit_status);
  return {};
}

Value unlink_disks(Call& call) {
  call.parameters["delete"] = call.text("idlist");
  return put_config(call);
}

void resize_disk(const Call& call) {
  Cluster& cluster = call.cluster;
  check_digest(call, call.vm());
  Vm& vm = call.unlocked_vm();
  const std::string key = call.text("disk");
  if (!vm.config.contains(key)) fail("disk '" + key + "' does not exist");
  Settings drive = cluster.properties(key, vm.config.at(key));
  if (is_cdrom(drive)) fail("you can't resize a cdrom");
  const VolumeName name = parse_volume(cluster, drive.at("file"));
  call.require("/storage/" + name.storage, "Datastore.AllocateSpace");
  const auto volume = find_volume(cluster, vm.host, name.id());
  if (!volume) fail("Could not determine current size of volume '" + name.id() + "'");
  const std::string text = call.text("size");
  const Bytes size =
      text.starts_with('+') ? volume->size + read_disk_size(text.substr(1)) : read_disk_size(text);
  if (size < volume->size) fail("shrinking disks is not supported");
  if (size == volume->size) return;
  require_writable_config(cluster, vm);
  grow_volume(cluster, vm.host, name.id(), size);
  drive["size"] = print_disk_size(size);
  vm.config[key] = print_drive(drive);
  refresh_hardware(cluster, vm);
}

Value resize(Call& call) {
  return spawn(call, {.type = "resize",
                      .id = call.text("vmid"),
                      .duration = durations::resize,
                      .locked_vm = call.vmid(),
                      .finish = [call](Task&) { resize_disk(call); }});
}

Value dump_cloud_init(Call& call) {
  const std::string type = call.text("type");
  return cloud_init_files(call.cluster, call.vm())
      .at(type == "network" ? "network-config" : type + "-data");
}

Value regenerate_cloud_init(Call& call) {
  Vm& vm = call.unlocked_vm();
  require_file_lock(call.cluster, vm.vmid);
  vm.hardware.cloud_init.reset();
  refresh_hardware(call.cluster, vm);
  return {};
}

}  // namespace

Routes config_routes() {
  const std::string audit = "/vms/{vmid} VM.Audit";
  const std::string disks = "/vms/{vmid} VM.Config.Disk";
  const std::string any_change =
      disks +
      "|VM.Config.CDROM|VM.Config.CPU|VM.Config.Memory|VM.Config.Network|VM.Config.HWType|"
      "VM.Config.Options|VM.Config.Cloudinit";
  const std::string update = config_words() +
                             "delete:text#configid-list digest:text[..40] force:bool^delete "
                             "revert:text#configid-list skiplock:bool ";
  return {
      {"GET", vm_path + "/config", "current:bool snapshot:text[..40]#configid", audit, get_config},
      {"GET", vm_path + "/pending", "", audit, get_pending},
      {"PUT", vm_path + "/config", update, any_change, put_config},
      {"POST", vm_path + "/config",
       update + "background_delay:int[1..30] import-working-storage:text#storage", any_change,
       post_config},
      {"PUT", vm_path + "/unlink", "force:bool idlist:!text#configid-list", disks, unlink_disks},
      {"PUT", vm_path + "/resize",
       "digest:text[..40] skiplock:bool size:!text~\\+?[0-9]+(\\.[0-9]+)?[KMGT]? disk:!" +
           drive_key_rule(),
       disks, resize},
      {"GET", vm_path + "/cloudinit/dump", "type:!text(user|network|meta)", audit, dump_cloud_init},
      {"PUT", vm_path + "/cloudinit", "", "/vms/{vmid} VM.Config.Cloudinit", regenerate_cloud_init},
  };
}

}  // namespace slipway::lab::proxmox
