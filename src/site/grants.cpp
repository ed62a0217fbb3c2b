#include "site/grants.hpp"

#include <algorithm>
#include <iterator>
#include <optional>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "clients/proxmox/replies.hpp"

namespace slipway::site {
namespace {

constexpr std::string_view vm_acl_prefix = "/vms/";

std::optional<std::string> purpose_in(const std::string& role, const std::string& id) {
  if (role == id) return "";
  if (!role.starts_with(id + "-")) return std::nullopt;
  return role.substr(id.size() + 1);
}

std::vector<std::string> only_in(const vm::Privileges& one, const vm::Privileges& other) {
  std::vector<std::string> rest;
  std::ranges::set_difference(one, other, std::back_inserter(rest));
  return rest;
}

std::string role_path(const std::string& role) { return "/access/roles/" + percent_encode(role); }

}  // namespace

std::vector<std::string> lines_of(const GrantEdits& edits) {
  return mapped(edits, &GrantEdit::what);
}

void make_all(const GrantEdits& edits) {
  for (const GrantEdit& edit : edits) edit.make();
}

Grants::Grants(proxmox::Api& api, std::string id) : api_(api), id_(std::move(id)) {
  const Value roles = proxmox::get_rows(api, "/access/roles", "roleid");
  for (const Value& role : roles.items()) {
    const auto purpose = purpose_in(role["roleid"].text(), id_);
    if (!purpose) continue;
    const std::vector<std::string> privileges = proxmox::split_list(role["privs"].text());
    roles_[*purpose] = {privileges.begin(), privileges.end()};
  }
  const Value acls = proxmox::get_rows(api, "/access/acl", "roleid");
  for (const Value& acl : acls.items()) {
    const auto purpose = purpose_in(acl["roleid"].text(), id_);
    if (!purpose || !has_role(*purpose)) continue;
    if (acl["ugid"].text() == id_ + "@pve") {
      acls_.emplace(acl["path"].text(), *purpose);
    } else {
      shared_.insert(*purpose);
    }
  }
}

std::string Grants::role_of(const std::string& purpose) const {
  return purpose.empty() ? id_ : id_ + "-" + purpose;
}

GrantEdit Grants::acl_edit(const std::string& path, const std::string& purpose, bool adds) const {
  Parameters parameters = {{"path", path},
                           {"roles", role_of(purpose)},
                           {"users", id_ + "@pve"},
                           // A bridge's grant must not reach its VLANs, nor a pool's those in it.
                           {"propagate", path == "/" ? "1" : "0"}};
  if (!adds) parameters.emplace_back("delete", "1");
  return {fmt::format("{} {} on {}", adds ? "+" : "-", role_of(purpose), printable(path)),
          [&api = api_, parameters] { api.put("/access/acl", parameters); }, path};
}

GrantEdits Grants::additions(const vm::Access& wanted) const {
  GrantEdits edits;
  for (const auto& [purpose, privileges] : wanted.roles) {
    const bool exists = has_role(purpose);
    const auto more = only_in(privileges, exists ? roles_.at(purpose) : vm::Privileges());
    if (more.empty()) continue;
    const std::string role = role_of(purpose);
    edits.push_back({fmt::format("+ {}: {}", role, join(more, ", ")),
                     [&api = api_, role, exists, privs = join(more, ",")] {
                       if (exists) {
                         api.put(role_path(role), {{"privs", privs}, {"append", "1"}});
                       } else {
                         api.post("/access/roles", {{"roleid", role}, {"privs", privs}});
                       }
                     }});
  }
  for (const vm::Grant& grant : wanted.grants) {
    if (!acls_.contains({grant.path, grant.purpose}))
      edits.push_back(acl_edit(grant.path, grant.purpose, true));
  }
  return edits;
}

GrantEdits Grants::removals(const vm::Access& wanted, const std::set<std::string>& lasting) const {
  GrantEdits edits;
  for (const auto& [path, purpose] : acls_) {
    if (wanted.grants.contains({path, purpose})) continue;
    if (path.starts_with(vm_acl_prefix) && lasting.contains(purpose)) continue;
    // Deleting a role takes its grants along, and needs no privilege on their paths.
    if (!wanted.roles.contains(purpose) && !shared_.contains(purpose)) continue;
    edits.push_back(acl_edit(path, purpose, false));
  }
  for (const auto& [purpose, privileges] : roles_) {
    const std::string role = role_of(purpose);
    if (!wanted.roles.contains(purpose)) {
      if (!shared_.contains(purpose))
        edits.push_back({"- " + role, [&api = api_, role] { api.remove(role_path(role)); }});
      continue;
    }
    const vm::Privileges& kept = wanted.roles.at(purpose);
    const auto extra = only_in(privileges, kept);
    if (extra.empty()) continue;
    edits.push_back({fmt::format("- {}: {}", role, join(extra, ", ")),
                     [&api = api_, role, privs = join({kept.begin(), kept.end()}, ",")] {
                       api.put(role_path(role), {{"privs", privs}});
                     }});
  }
  return edits;
}

bool Grants::holds(const std::string& privilege, const std::string& path) const {
  return std::ranges::any_of(acls_, [&](const auto& acl) {
    return (acl.first == "/" || acl.first == path) && roles_.at(acl.second).contains(privilege);
  });
}

std::set<int> Grants::vms_with(const std::string& purpose) const {
  std::set<int> vmids;
  for (const auto& [path, its_purpose] : acls_) {
    if (its_purpose != purpose || !path.starts_with(vm_acl_prefix)) continue;
    vmids.insert(static_cast<int>(parse_int(path.substr(vm_acl_prefix.size())).value_or(0)));
  }
  return vmids;
}

}  // namespace slipway::site
