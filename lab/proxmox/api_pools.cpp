#include "base/text.hpp"
#include "lab/proxmox/vm.hpp"

namespace slipway::lab::proxmox {
namespace {

Pool& find_pool(const Call& call, const std::string& prefix) {
  const auto found = call.cluster.access.pools.find(call.text("poolid"));
  if (found == call.cluster.access.pools.end()) {
    fail(prefix + "pool '" + call.text("poolid") + "' does not exist");
  }
  return found->second;
}

Value summary(const std::string& id, const Pool& pool) {
  Value row = Value::map({{"poolid", id}});
  return pool.comment.empty() ? row : row.set("comment", pool.comment);
}

Value get_pool(Call& call) {
  const Pool& pool = find_pool(call, "");
  Value members = Value::list();
  for (const int vmid : pool.vms) {
    if (!call.cluster.vms.contains(vmid)) continue;
    const Value row = sampled_row(call.cluster, call.cluster.vms.at(vmid));
    if (!call.has("type") || row["type"].text() == call.text("type")) members.push(row);
  }
  for (const std::string& storage : pool.storages) {
    if (value_or(call.parameters, "type", "storage") != "storage") continue;
    members.push(Value::map({{"id", "storage/" + call.node + "/" + storage},
                             {"type", "storage"},
                             {"storage", storage},
                             {"node", call.node}}));
  }
  return summary(call.text("poolid"), pool).set("members", members);
}

Value list_pools(Call& call) {
  // Whoever knows its name may see it, with no privilege at all.
  if (call.has("poolid")) return Value::list({get_pool(call)});
  Value list = Value::list();
  for (const auto& [id, pool] : call.cluster.access.pools) {
    if (call.may("/pool/" + id, "Pool.Audit")) list.push(summary(id, pool));
  }
  return list;
}

Value create_pool(Call& call) {
  require_user_config(call.cluster, "create pool");
  auto& pools = call.cluster.access.pools;
  const std::string id = call.text("poolid");
  if (pools.contains(id)) fail("create pool failed: pool '" + id + "' already exists");
  if (const std::string parent = id.substr(0, id.rfind('/'));
      parent != id && !pools.contains(parent)) {
    fail("create pool failed: parent '" + parent + "' of pool '" + id + "' does not exist");
  }
  if (!matches("[A-Za-z].*", id) && call.cluster.setup.major >= 9) {
    fail("create pool failed: pool name must start with a letter");
  }
  pools[id].comment = call.text("comment");
  return {};
}

void move_member(const Call& call, std::map<std::string, Pool>& pools, const std::string& text) {
  const std::string prefix = "update pools failed: ";
  const int vmid = static_cast<int>(parse_int(text).value_or(0));
  // A VMID that no VM has is taken too.
  call.require("/vms/" + text, "Permissions.Modify|VM.Allocate");
  Pool& pool = pools.at(call.text("poolid"));
  const std::string current = call.cluster.access.pool_of(vmid);
  if (call.flag("delete")) {
    if (pool.vms.erase(vmid) == 0) fail(prefix + "VM " + text + " is not a pool member");
    return;
  }
  if (pool.vms.contains(vmid)) fail(prefix + "VM " + text + " is already a pool member");
  if (!current.empty()) {
    if (!call.flag("allow-move")) {
      fail(prefix + "VM " + text + " belongs already to pool '" + current +
           "' and 'allow-move' is not set");
    }
    call.require("/pool/" + current, "Pool.Allocate");
    pools.at(current).vms.erase(vmid);
  }
  pool.vms.insert(vmid);
}

Value update_pool(Call& call) {
  require_user_config(call.cluster, "update pools");
  find_pool(call, "update pools failed: ");
  // All or nothing, as the file is written once.
  std::map<std::string, Pool> pools = call.cluster.access.pools;
  Pool& pool = pools.at(call.text("poolid"));
  if (call.has("comment")) pool.comment = call.text("comment");
  for (const std::string& vmid : split_list(call.text("vms"))) move_member(call, pools, vmid);
  for (const std::string& storage : split_list(call.text("storage"))) {
    call.require("/storage/" + storage, "Permissions.Modify|Datastore.Allocate");
    if (call.flag("delete")) {
      pool.storages.erase(storage);
    } else {
      pool.storages.insert(storage_named(call.cluster, storage).name);
    }
  }
  call.cluster.access.pools = std::move(pools);
  return {};
}

Value delete_pool(Call& call) {
  require_user_config(call.cluster, "delete pool");
  AccessControl& access = call.cluster.access;
  const std::string id = call.text("poolid");
  const Pool& pool = find_pool(call, "delete pool failed: ");
  const auto refuse = [&](const std::string& member) {
    fail("delete pool failed: pool '" + id + "' is not empty (contains " + member + ")");
  };
  for (const auto& other : access.pools) {
    if (other.first.starts_with(id + "/")) refuse("pool '" + other.first + "'");
  }
  for (const int vmid : pool.vms) {
    if (call.cluster.vms.contains(vmid)) refuse("VM " + std::to_string(vmid));
  }
  if (!pool.storages.empty()) refuse("storage '" + *pool.storages.begin() + "'");
  access.pools.erase(id);
  // Proxmox looks the id up as one step of the path, so a nested pool's ACLs outlive it.
  if (contains(id, "/")) return {};
  std::erase_if(access.acls, [&](const auto& acl) {
    return (acl.first.path + "/").starts_with("/pool/" + id + "/");
  });
  return {};
}

}  // namespace

Routes pool_routes() {
  const std::string id = "poolid:!text#pool ";
  const std::string update =
      id + "allow-move:bool comment:text delete:bool storage:text#storage-list vms:text#vmid-list";
  const std::string allocate = "/pool/{poolid} Pool.Allocate";
  return {
      {"GET", "/pools", "poolid:text#pool type:text(qemu|lxc|storage)^poolid", "", list_pools},
      {"POST", "/pools", id + "comment:text", allocate, create_pool},
      {"PUT", "/pools", update, allocate, update_pool},
      {"DELETE", "/pools", id, allocate, delete_pool},
      {"GET", "/pools/{poolid}", id + "type:text(qemu|lxc|storage)", "/pool/{poolid} Pool.Audit",
       get_pool},
      {"PUT", "/pools/{poolid}", update, allocate, update_pool},
      {"DELETE", "/pools/{poolid}", id, allocate, delete_pool},
  };
}

}  // namespace slipway::lab::proxmox
