// Storages and their content.

#include <algorithm>

#include "base/text.hpp"
#include "lab/machine/os_image.hpp"
#include "lab/proxmox/call.hpp"

namespace slipway::lab::proxmox {
namespace {

const std::string may_look = "Datastore.Audit|Datastore.AllocateSpace";

Value definition(const Storage& storage) {
  Value row = Value::map(
      {{"storage", storage.name}, {"type", storage.type}, {"content", join(storage.content, ",")}});
  if (storage.shared) row.set("shared", 1);
  if (storage.type == "zfspool" && storage.sparse) row.set("sparse", 1);
  if (storage.is_disabled) row.set("disable", 1);
  if (!storage.nodes.empty()) row.set("nodes", join(storage.nodes, ","));
  return row;
}

Value list_definitions(Call& call) {
  Value list = Value::list();
  for (const auto& [name, storage] : call.cluster.storages) {
    if (value_or(call.parameters, "type", storage.type) != storage.type) continue;
    if (call.may("/storage/" + name, may_look)) list.push(definition(storage));
  }
  return list;
}

Value get_definition(Call& call) {
  return definition(storage_named(call.cluster, call.text("storage")));
}

Value update_definition(Call& call) {
  call.cluster.require_quorum();
  if (!call.cluster.storages.contains(call.text("storage")))
    fail("update storage failed: storage '" + call.text("storage") + "' does not exist");
  Storage& storage = storage_named(call.cluster, call.text("storage"));
  if (call.has("content")) {
    std::vector<std::string> content = split_list(call.text("content"));
    for (const std::string& type : content) {
      if (storage.holds_files() || type == "images" || type == "rootdir") continue;
      fail("update storage failed: storage does not support content type '" + type + "'");
    }
    std::ranges::sort(content);
    storage.content = content;
  }
  if (call.has("nodes")) storage.nodes = split_list(call.text("nodes"));
  if (call.has("disable")) storage.is_disabled = call.flag("disable");
  return Value::map({{"storage", storage.name}, {"type", storage.type}});
}

Value status_of(const Call& call, Storage& storage) {
  const bool is_enabled = storage.is_enabled_on(call.node);
  const bool is_active = is_enabled && !is_offline(call.cluster, call.node, storage.name);
  const Bytes total = is_active ? storage.size : 0;
  const Bytes used = is_active ? std::min(storage.used(call.node), total) : 0;
  return Value::map({{"type", storage.type},
                     {"content", join(storage.content, ",")},
                     {"shared", storage.shared ? 1 : 0},
                     {"enabled", is_enabled ? 1 : 0},
                     {"active", is_active ? 1 : 0},
                     {"total", total},
                     {"used", used},
                     {"avail", total - used}});
}

Value list_storages(Call& call) {
  const std::vector<std::string> wanted = split_list(call.text("content"));
  Value list = Value::list();
  for (auto& entry : call.cluster.storages) {
    Storage& storage = entry.second;
    const std::string target = value_or(call.parameters, "target", call.node);
    if (!call.may("/storage/" + storage.name, may_look) ||
        value_or(call.parameters, "storage", storage.name) != storage.name ||
        (call.flag("enabled") && !storage.is_enabled_on(call.node)) ||
        (target != call.node && !(storage.shared && storage.is_enabled_on(target))) ||
        (!wanted.empty() &&
         std::ranges::none_of(wanted, [&](const auto& type) { return storage.takes(type); }))) {
      continue;
    }
    list.push(status_of(call, storage).set("storage", storage.name));
  }
  return list;
}

Value storage_status(Call& call) {
  if (!call.cluster.storages.contains(call.text("storage"))) reject("storage", "No such storage.");
  return status_of(call, storage_named(call.cluster, call.text("storage")));
}

bool may_access(const Call& call, const VolumeName& volume) {
  Call without_vm = call;
  without_vm.parameters.erase("vmid");
  try {
    without_vm.require_volume_access(volume);
    return true;
  } catch (const ApiError&) {
    return false;
  }
}

Value list_content(Call& call) {
  Storage& storage = active_storage(call.cluster, call.node, call.text("storage"));
  Value list = Value::list();
  for (const auto& [name, stored] : storage.shelf(call.node)) {
    const VolumeName volume = parse_volume(call.cluster, storage.name + ":" + name);
    if (!storage.takes(volume.content) ||
        value_or(call.parameters, "content", volume.content) != volume.content ||
        (call.has("vmid") && call.vmid() != volume.owner) || !may_access(call, volume)) {
      continue;
    }
    Value row = Value::map({{"volid", volume.id()},
                            {"content", volume.content},
                            {"format", volume.format},
                            {"size", stored.volume->size}});
    // LVM's tools print the time, and Proxmox passes the text on.
    row.set("ctime", storage.type.starts_with("lvm") ? Value(std::to_string(stored.created_at))
                                                     : Value(stored.created_at));
    if (volume.owner != 0) row.set("vmid", volume.owner);
    list.push(std::move(row));
  }
  return list;
}

Value allocate(Call& call) {
  const Storage& storage = storage_named(call.cluster, call.text("storage"));
  const std::string name = call.text("filename");
  const std::string size = call.text("size");
  std::string format = call.text("format");
  if (matches(R"(.*\.(raw|qcow2|vmdk))", name)) {
    const std::string extension = name.substr(name.rfind('.') + 1);
    if (!format.empty() && format != extension) {
      reject("format", "different storage formats (" + format + " != " + extension + ")");
    }
    format = extension;
  } else if (storage.holds_files()) {
    fail("unable to parse volume filename '" + name + "'");
  }
  if (!matches(
          storage.holds_files() ? "[^/[:space:]]+" : "vm-" + call.text("vmid") + "-[^/[:space:]]+",
          name)) {
    fail("illegal name '" + name + "' - should be 'vm-" + call.text("vmid") + "-*'");
  }
  return allocate_volume(
      call.cluster, call.node,
      {.storage = storage.name,
       .vmid = call.vmid(),
       .size = read_disk_size(size.ends_with('M') || size.ends_with('G') ? size : size + "K"),
       .format = format,
       .name = name});
}

/// The path may give the whole id, or just the name.
VolumeName named_volume(const Call& call) {
  const std::string given = call.text("volume");
  const std::string storage = call.text("storage");
  if (!contains(given, ":")) return parse_volume(call.cluster, storage + ":" + given);
  if (!given.starts_with(storage + ":")) {
    reject("volume",
           "storage ID mismatch (" + given.substr(0, given.find(':')) + " != " + storage + ")\n");
  }
  return parse_volume(call.cluster, given);
}

Value volume_info(Call& call) {
  const VolumeName name = named_volume(call);
  call.require_volume_access(name);
  const Storage& storage = active_storage(call.cluster, call.node, name.storage);
  const auto volume = find_volume(call.cluster, call.node, name.id());
  if (!volume) fail("volume_size_info on '" + name.id() + "' failed - no format");
  const auto image = name.content == "import" ? decode_image(volume->image) : std::nullopt;
  return Value::map(
      {{"path", storage.holds_files() ? storage.path_of(name) : "/dev/pve/" + name.name},
       {"format", name.format == "iso" ? "raw" : name.format},
       {"size", image ? image->virtual_size : volume->size},
       {"used", volume->size}});
}

Value delete_volume(Call& call) {
  const VolumeName name = named_volume(call);
  call.require("/storage/" + name.storage, "Datastore.Allocate");
  const std::string upid =
      spawn(call, {.type = "imgdel",
                   .id = (name.owner == 0 ? "" : std::to_string(name.owner) + "@") + name.storage,
                   .duration = durations::delete_volume,
                   .finish = [call, name](Task& task) {
                     free_volume(call.cluster, call.node, name.id());
                     task.log.push_back("Removed volume '" + name.id() + "'");
                   }});
  Task& task = call.cluster.tasks.back();
  if (!finish_within(call.cluster, task, number_or(call.parameters, "delay", 0) * 1s)) return upid;
  if (task.has_failed()) fail(task.exit_status);
  return {};
}

}  // namespace

Routes storage_routes() {
  const std::string path = "/nodes/{node}/storage/{storage}";
  const std::string look = "/storage/{storage} " + may_look;
  const std::string types =
      "btrfs|cephfs|cifs|dir|esxi|iscsi|iscsidirect|lvm|lvmthin|nfs|pbs|rbd|zfs|zfspool";
  const std::string volume = "storage:text#storage volume:!text ";
  return {
      {"GET", "/storage", "8/type:text(" + types + "|glusterfs) 9/type:text(" + types + ")", "",
       list_definitions},
      {"GET", "/storage/{storage}", "", "/storage/{storage} Datastore.Allocate", get_definition},
      {"PUT", "/storage/{storage}", "content:text#content-list disable:bool nodes:text#node-list",
       "/storage Datastore.Allocate", update_definition},
      {"GET", "/nodes/{node}/storage",
       "content:text#content-list enabled:bool format:bool storage:text#storage target:text#node",
       "", list_storages},
      {"GET", path + "/status", "", look, storage_status},
      {"GET", path + "/content", "content:text#content vmid:" + vmid_rule, look, list_content},
      {"POST", path + "/content",
       "filename:!text format:text(raw|qcow2|subvol|vmdk)^size size:!text~[0-9]+[MG]? vmid:!" +
           vmid_rule,
       "/storage/{storage} Datastore.AllocateSpace", allocate},
      {"GET", path + "/content/{volume}", volume, "", volume_info},
      {"DELETE", path + "/content/{volume}", volume + "delay:int[1..30]", "", delete_volume},
  };
}

}  // namespace slipway::lab::proxmox
