#include "lab/proxmox/access.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::lab::proxmox {
namespace {

std::map<std::string, std::string> built_in_role_words(int major) {
  const bool is_nine = major >= 9;
  const std::string vm_user =
      std::string(
          "VM.Audit VM.Backup VM.Config.CDROM VM.Config.Cloudinit VM.Console VM.PowerMgmt ") +
      (is_nine ? "VM.GuestAgent.Audit VM.GuestAgent.FileRead VM.GuestAgent.FileSystemMgmt "
                 "VM.GuestAgent.FileWrite "
               : "");
  const std::string vm_admin =
      vm_user +
      "VM.Allocate VM.Clone VM.Config.CPU VM.Config.Disk VM.Config.HWType VM.Config.Memory "
      "VM.Config.Network VM.Config.Options VM.Migrate VM.Snapshot VM.Snapshot.Rollback " +
      (is_nine ? "VM.GuestAgent.Unrestricted VM.Replicate " : "VM.Monitor ");
  const std::string store_user = "Datastore.AllocateSpace Datastore.Audit ";
  const std::string store_admin = store_user + "Datastore.Allocate Datastore.AllocateTemplate ";
  const std::string user_admin = "Group.Allocate Realm.AllocateUser User.Modify ";
  const std::string sys_admin = "Sys.Audit Sys.Console Sys.Syslog ";
  const std::string admin = vm_admin + store_admin + user_admin + sys_admin +
                            "Mapping.Audit Mapping.Use Pool.Allocate Pool.Audit SDN.Allocate "
                            "SDN.Audit SDN.Use ";
  return {
      {"Administrator", admin + "Mapping.Modify Permissions.Modify Realm.Allocate "
                                "Sys.AccessNetwork Sys.Incoming Sys.Modify Sys.PowerMgmt"},
      {"NoAccess", ""},
      {"PVEAdmin", admin},
      {"PVEAuditor", std::string("Datastore.Audit Mapping.Audit Pool.Audit SDN.Audit Sys.Audit "
                                 "VM.Audit ") +
                         (is_nine ? "VM.GuestAgent.Audit" : "")},
      {"PVEDatastoreAdmin", store_admin},
      {"PVEDatastoreUser", store_user},
      {"PVEMappingAdmin", "Mapping.Audit Mapping.Modify Mapping.Use"},
      {"PVEMappingUser", "Mapping.Audit Mapping.Use"},
      {"PVEPoolAdmin", "Pool.Allocate Pool.Audit"},
      {"PVEPoolUser", "Pool.Audit"},
      {"PVESDNAdmin", "SDN.Allocate SDN.Audit SDN.Use"},
      {"PVESDNUser", "SDN.Audit SDN.Use"},
      {"PVESysAdmin", sys_admin},
      {"PVETemplateUser", "VM.Audit VM.Clone"},
      {"PVEUserAdmin", user_admin},
      {"PVEVMAdmin", vm_admin},
      {"PVEVMUser", vm_user},
  };
}

/// The subject's roles at the deepest level that has any: they replace all that is inherited.
std::map<std::string, bool> roles_at(const AccessControl& access, const std::string& subject,
                                     const std::string& path) {
  std::map<std::string, bool> roles;
  std::size_t depth = 0;
  for (const auto& [key, propagate] : access.acls) {
    const bool is_above = key.path == "/" || path.starts_with(key.path + "/");
    if (key.subject != subject || !(key.path == path || (is_above && propagate))) continue;
    if (key.path.size() > depth) roles.clear();
    depth = key.path.size();
    roles[key.role] = propagate;
  }
  return roles;
}

bool is_member(const Pool& pool, const std::string& path) {
  if (path.starts_with("/storage/")) return pool.storages.contains(path.substr(9));
  return path.starts_with("/vms/") &&
         pool.vms.contains(static_cast<int>(parse_int(path.substr(5)).value_or(0)));
}

Privileges own_privileges(const AccessControl& access, const std::string& subject,
                          const std::string& path) {
  std::map<std::string, bool> roles = roles_at(access, subject, path);
  for (const auto& [id, pool] : access.pools) {
    if (!is_member(pool, path)) continue;
    for (const auto& role : roles_at(access, subject, "/pool/" + id)) {
      roles.emplace(role.first, false);
    }
  }
  if (subject == root_user) roles = {{"Administrator", true}};
  Privileges granted;
  if (roles.contains("NoAccess")) return granted;
  for (const auto& [role, propagate] : roles) {
    for (const std::string& name : access.roles.at(role)) {
      granted[name] = granted[name] || propagate;
    }
  }
  return granted;
}

}  // namespace

void AccessControl::load(const ClusterSetup& setup) {
  for (const auto& [id, words] : built_in_role_words(setup.major)) {
    const std::vector<std::string> names = split_list(words);
    roles[id] = {names.begin(), names.end()};
    built_in_roles.insert(id);
  }
  for (const RoleSetup& role : setup.roles) {
    for (const std::string& name : role.privileges) {
      if (!is_privilege(name))
        throw Error("role " + role.id + ": invalid privilege '" + name + "'");
    }
    roles[role.id] = {role.privileges.begin(), role.privileges.end()};
  }
  users.try_emplace(root_user);
  for (const UserSetup& user : setup.users) users[user.id].password = user.password;
  for (const TokenSetup& token : setup.tokens) {
    users.try_emplace(owner_of(token.id));
    tokens[token.id] = {token.secret,
                        {{"privsep", token.privilege_separation ? "1" : "0"}, {"expire", "0"}}};
  }
  for (const AclSetup& acl : setup.acls) {
    if (!roles.contains(acl.role)) throw Error("role '" + acl.role + "' does not exist");
    acls[{normalise_acl_path(acl.path), acl.subject, acl.role}] = acl.propagate;
  }
  for (const std::string& pool : setup.pools) pools.try_emplace(pool);
}

Privileges AccessControl::privileges(const std::string& subject, const std::string& path) const {
  Privileges of_user = own_privileges(*this, owner_of(subject), path);
  const auto token = tokens.find(subject);
  if (token == tokens.end() || value_or(token->second.fields, "privsep") == "0") return of_user;
  Privileges common;
  for (const auto& [name, propagate] : own_privileges(*this, subject, path)) {
    if (of_user.contains(name)) common[name] = propagate && of_user[name];
  }
  return common;
}

bool AccessControl::is_privilege(const std::string& name) const {
  return roles.at("Administrator").contains(name);
}

std::string AccessControl::pool_of(int vmid) const {
  for (const auto& [id, pool] : pools) {
    if (pool.vms.contains(vmid)) return id;
  }
  return {};
}

void AccessControl::forget_vm(int vmid) {
  for (auto& [id, pool] : pools) pool.vms.erase(vmid);
  const std::string path = "/vms/" + std::to_string(vmid);
  std::erase_if(acls, [&](const auto& acl) { return acl.first.path == path; });
}

std::string owner_of(const std::string& subject) {
  return subject.substr(0, subject.find('!', subject.rfind('@')));
}

std::string normalise_acl_path(const std::string& path) {
  std::vector<std::string> parts = split(path, '/');
  std::erase(parts, "");
  return "/" + join(parts, "/");
}

}  // namespace slipway::lab::proxmox
