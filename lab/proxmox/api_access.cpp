// Roles, ACLs and the permissions that follow from them.

#include "base/text.hpp"
#include "lab/proxmox/call.hpp"

namespace slipway::lab::proxmox {
namespace {

Value permissions(Call& call) {
  const AccessControl& access = call.cluster.access;
  const std::string subject = value_or(call.parameters, "userid", call.user);
  if (subject != call.user && owner_of(subject) != call.user) call.require("/access", "Sys.Audit");
  std::set<std::string> paths = {normalise_acl_path(call.text("path"))};
  if (!call.has("path")) {
    paths = {"/", "/access", "/access/groups", "/nodes", "/pool", "/sdn", "/storage", "/vms"};
    for (const auto& acl : access.acls) paths.insert(acl.first.path);
    for (const auto& [id, pool] : access.pools) {
      for (const int vmid : pool.vms) paths.insert("/vms/" + std::to_string(vmid));
      for (const std::string& storage : pool.storages) paths.insert("/storage/" + storage);
    }
  }
  Value reply = Value::map();
  for (const std::string& path : paths) {
    Value held = Value::map();
    for (const auto& [name, propagate] : access.privileges(subject, path)) {
      held.set(name, propagate ? 1 : 0);
    }
    if (call.has("path") || !held.empty()) reply.set(path, held);
  }
  return reply;
}

Value list_roles(Call& call) {
  const AccessControl& access = call.cluster.access;
  Value list = Value::list();
  for (const auto& [id, names] : access.roles) {
    list.push(Value::map({{"roleid", id},
                          {"privs", join({names.begin(), names.end()}, ",")},
                          {"special", access.built_in_roles.contains(id) ? 1 : 0}}));
  }
  return list;
}

std::set<std::string>& find_role(const Call& call, const std::string& prefix) {
  const auto found = call.cluster.access.roles.find(call.text("roleid"));
  if (found == call.cluster.access.roles.end()) {
    fail(prefix + "role '" + call.text("roleid") + "' does not exist");
  }
  return found->second;
}

Value get_role(Call& call) {
  Value reply = Value::map();
  for (const std::string& name : find_role(call, "")) reply.set(name, 1);
  return reply;
}

std::set<std::string> requested_privileges(const Call& call) {
  std::set<std::string> names;
  for (const std::string& name : split_list(call.text("privs"))) {
    if (!call.cluster.access.is_privilege(name)) {
      reject("privs", "invalid format - invalid privilege '" + name + "'\n");
    }
    names.insert(name);
  }
  return names;
}

Value create_role(Call& call) {
  const std::string id = call.text("roleid");
  const std::set<std::string> names = requested_privileges(call);
  if (to_upper(id).starts_with("PVE")) {
    reject("roleid", "cannot use role ID starting with the (case-insensitive) 'PVE' namespace");
  }
  require_user_config(call.cluster, "create role");
  auto& roles = call.cluster.access.roles;
  if (roles.contains(id)) fail("create role failed: role '" + id + "' already exists");
  roles.emplace(id, names);
  return {};
}

void require_custom_role(const Call& call, const std::string& verb) {
  if (!call.cluster.access.built_in_roles.contains(call.text("roleid"))) return;
  fail("auto-generated role '" + call.text("roleid") + "' cannot be " + verb);
}

Value update_role(Call& call) {
  std::set<std::string> names = requested_privileges(call);
  require_custom_role(call, "modified");
  require_user_config(call.cluster, "update role");
  std::set<std::string>& role = find_role(call, "update role failed: ");
  if (call.flag("append")) names.merge(role);
  role = std::move(names);
  return {};
}

Value delete_role(Call& call) {
  require_custom_role(call, "deleted");
  require_user_config(call.cluster, "delete role");
  find_role(call, "delete role failed: ");
  AccessControl& access = call.cluster.access;
  access.roles.erase(call.text("roleid"));
  std::erase_if(access.acls,
                [&](const auto& acl) { return acl.first.role == call.text("roleid"); });
  return {};
}

/// Whoever may allocate a VM, storage or pool may also share it.
std::string privileges_to_share(const std::string& path) {
  if (path.starts_with("/vms/")) return "Permissions.Modify|VM.Allocate";
  if (path.starts_with("/storage/")) return "Permissions.Modify|Datastore.Allocate";
  return path.starts_with("/pool/") ? "Permissions.Modify|Pool.Allocate" : "Permissions.Modify";
}

Value list_acls(Call& call) {
  const bool sees_all = call.may("/access", "Sys.Audit");
  Value list = Value::list();
  for (const auto& [key, propagate] : call.cluster.access.acls) {
    if (!sees_all && !call.may(key.path, privileges_to_share(key.path))) continue;
    list.push(Value::map({{"path", key.path},
                          {"ugid", key.subject},
                          {"type", owner_of(key.subject) == key.subject ? "user" : "token"},
                          {"roleid", key.role},
                          {"propagate", propagate ? 1 : 0}}));
  }
  return list;
}

void check_grant(const Call& call, const std::string& path, const std::string& role) {
  const AccessControl& access = call.cluster.access;
  if (!access.roles.contains(role)) fail("ACL update failed: role '" + role + "' does not exist");
  if (call.may(path, "Permissions.Modify")) return;
  const auto refuse = [&](const std::string& why) {
    reject("role", std::string("Cannot ") + (call.flag("delete") ? "remove" : "add") + " role '" +
                       role + "'" + why);
  };
  const Privileges held = access.privileges(call.user, path);
  for (const std::string& name : access.roles.at(role)) {
    if (!held.contains(name)) refuse(" - requires 'Permissions.Modify' or superset of privileges.");
    if (call.text("propagate") != "0" && !held.at(name) && !call.flag("delete")) {
      refuse(
          " with propagation - requires 'Permissions.Modify' or propagated superset of "
          "privileges.");
    }
  }
  if (role == "NoAccess") refuse(" - requires 'Permissions.Modify'");
}

bool is_acl_path(const std::string& path) {
  const std::string name = "/[A-Za-z0-9._-]+";
  return matches("/|/vms(/[1-9][0-9]{2,})?|/access(/(groups|realm)(" + name + ")?)?|" +
                     "/(nodes|storage)(" + name + ")?|/pool(" + name + "){0,3}|/mapping(" + name +
                     "){0,2}|/sdn(/(controllers|dns|ipams|zones)(" + name + ")?)?|/sdn/zones" +
                     name + name + "(/[1-9][0-9]{0,3})?",
                 path);
}

Value update_acl(Call& call) {
  AccessControl& access = call.cluster.access;
  const std::string path = normalise_acl_path(call.text("path"));
  call.require(path, privileges_to_share(path));
  const std::vector<std::string> subjects =
      split_list(call.text("users") + "," + call.text("tokens"));
  if (const auto groups = split_list(call.text("groups")); !groups.empty()) {
    fail("ACL update failed: group '" + groups[0] + "' does not exist");
  }
  if (subjects.empty()) {
    const std::string problem = "either 'users', 'groups' or 'tokens' is required.";
    reject({{"groups", problem}, {"tokens", problem}, {"users", problem}});
  }
  if (!call.flag("delete") && !is_acl_path(path)) {
    reject("path", "invalid ACL path '" + call.text("path") + "'");
  }
  require_user_config(call.cluster, "ACL update");
  const std::vector<std::string> roles = split_list(call.text("roles"));
  for (const std::string& role : roles) check_grant(call, path, role);
  for (const std::string& subject : subjects) {
    const std::string user = owner_of(subject);
    if (!access.users.contains(user)) fail("ACL update failed: user '" + user + "' does not exist");
    if (subject == user || access.tokens.contains(subject)) continue;
    fail("ACL update failed: no such token '" + subject.substr(user.size() + 1) + "' for user '" +
         user + "'");
  }
  for (const std::string& subject : subjects) {
    for (const std::string& role : roles) {
      access.acls[{path, subject, role}] = call.text("propagate") != "0";
      if (call.flag("delete")) access.acls.erase({path, subject, role});
    }
  }
  return {};
}

}  // namespace

Routes access_routes() {
  const std::string role = "/access/roles/{roleid}";
  const std::string id = "roleid:!text#role ";
  const std::string modify = "/access Sys.Modify";
  return {
      {"GET", "/access/permissions",
       "path:text userid:text~[^[:space:]:/]+@[A-Za-z][A-Za-z0-9._-]+(![A-Za-z][A-Za-z0-9._-]+)?",
       "", permissions},
      {"GET", "/access/roles", "", "", list_roles},
      {"POST", "/access/roles", id + "privs:text#privilege-list", modify, create_role},
      {"GET", role, id, "", get_role},
      {"PUT", role, id + "append:bool^privs privs:text#privilege-list", modify, update_role},
      {"DELETE", role, id, modify, delete_role},
      {"GET", "/access/acl", "", "", list_acls},
      {"PUT", "/access/acl",
       "path:!text roles:!text#role-list delete:bool groups:text#group-list propagate:bool "
       "tokens:text#token-list users:text#user-list",
       "", update_acl},
  };
}

}  // namespace slipway::lab::proxmox
