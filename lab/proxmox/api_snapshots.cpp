// Snapshots, which the lab only lists: they hold nothing to roll back to.

#include "lab/proxmox/vm.hpp"

namespace slipway::lab::proxmox {
namespace {

Value list_snapshots(Call& call) {
  const Vm& vm = call.vm();
  Value list = Value::list();
  for (const auto& [name, fields] : vm.snapshots) list.push(fields);
  Value current = Value::map({{"name", "current"},
                              {"description", "You are here!"},
                              {"digest", config_digest(vm)},
                              {"running", vm.is_running() ? 1 : 0}});
  if (vm.config.contains("parent")) current.set("parent", vm.config.at("parent"));
  list.push(std::move(current));
  return list;
}

void take_snapshot(const Call& call) {
  Vm& vm = call.unlocked_vm();
  const std::string name = call.text("snapname");
  if (vm.is_template()) fail("you can't take a snapshot if it's a template");
  if (vm.snapshots.contains(name)) fail("snapshot name '" + name + "' already used");
  for (const auto& [key, drive] : volumes_of(call.cluster, vm.config)) {
    const VolumeName volume = parse_volume(call.cluster, drive.at("file"));
    const Storage& storage = storage_named(call.cluster, volume.storage);
    const bool has_feature = storage.holds_files()
                                 ? volume.format == "qcow2" || storage.type == "btrfs"
                                 : storage.type != "lvm";
    if (is_drive_key(key) && !is_cdrom(drive) && !has_feature)
      fail("snapshot feature is not available");
  }
  require_writable_config(call.cluster, vm);
  Value& fields = vm.snapshots[name] = Value::map({{"name", name},
                                                   {"description", call.text("description")},
                                                   {"snaptime", call.cluster.unix_time()},
                                                   {"vmstate", call.flag("vmstate") ? 1 : 0}});
  if (vm.config.contains("parent")) fields.set("parent", vm.config.at("parent"));
  vm.config["parent"] = name;
}

void drop_snapshot(const Call& call) {
  Vm& vm = call.unlocked_vm();
  const std::string name = call.text("snapname");
  if (!vm.snapshots.contains(name)) fail("snapshot '" + name + "' does not exist");
  require_writable_config(call.cluster, vm);
  const Value parent = vm.snapshots.extract(name).mapped()["parent"];
  for (auto& [other, fields] : vm.snapshots) {
    if (fields["parent"].text() != name) continue;
    fields.erase("parent");
    if (!parent.is_null()) fields.set("parent", parent);
  }
  if (value_or(vm.config, "parent") != name) return;
  vm.config["parent"] = parent.text();
  if (parent.is_null()) vm.config.erase("parent");
}

Value spawn_snapshot_task(const Call& call, const std::string& type, void (*work)(const Call&)) {
  return spawn(call, {.type = type,
                      .id = call.text("vmid"),
                      .duration = durations::configure,
                      .locked_vm = call.vmid(),
                      .finish = [call, work](Task&) { work(call); }});
}

Value add_snapshot(Call& call) {
  if (call.text("snapname") == "current")
    fail("unable to use snapshot name 'current' (reserved name)");
  return spawn_snapshot_task(call, "qmsnapshot", take_snapshot);
}

Value remove_snapshot(Call& call) {
  return spawn_snapshot_task(call, "qmdelsnapshot", drop_snapshot);
}

}  // namespace

Routes snapshot_routes() {
  const std::string path = vm_path + "/snapshot";
  const std::string name = "snapname:!text[..40]#configid ";
  const std::string gate = "/vms/{vmid} VM.Snapshot";
  return {
      {"GET", path, "", "/vms/{vmid} VM.Audit", list_snapshots},
      {"POST", path, name + "description:text vmstate:bool", gate, add_snapshot},
      {"DELETE", path + "/{snapname}", name + "force:bool", gate, remove_snapshot},
  };
}

}  // namespace slipway::lab::proxmox
