#include "machine/vm/privileges.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include <fmt/core.h>

#include "base/text.hpp"
#include "clients/proxmox/replies.hpp"

namespace slipway::vm {
namespace {

using ByPath = std::map<std::string, std::set<std::string>>;

std::string shell_quoted(const std::string& text) {
  return "'" + replace_all(text, "'", "'\\''") + "'";
}

std::string joined_with(const std::set<std::string>& names, std::string_view separator) {
  return join({names.begin(), names.end()}, separator);
}

/// The privileges that the token lacks, of the grants that are optional or of the others.
ByPath find_missing(proxmox::Api& api, const Access& access, bool optional_ones) {
  ByPath held;
  ByPath missing;
  for (const Grant& grant : access.grants) {
    if (grant.is_optional != optional_ones) continue;
    Privileges here = access.roles.at(grant.purpose);
    for (const std::string& path :
         grant.checked_at.empty() ? std::vector{grant.path} : grant.checked_at) {
      if (here.empty()) break;
      if (!held.contains(path)) held[path] = proxmox::privileges_at(api, path);
      for (const std::string& privilege : held[path]) here.erase(privilege);
    }
    if (!here.empty()) missing[grant.path].merge(here);
  }
  return missing;
}

std::string describe_missing(const ByPath& missing) {
  std::vector<std::string> parts;
  parts.reserve(missing.size());
  for (const auto& [path, privileges] : missing)
    parts.push_back(fmt::format("{} on {}", joined_with(privileges, ", "), printable(path)));
  return join(parts, "; ");
}

bool is_at_or_below(const std::string& path, const std::string& top) {
  return top == "/" || path == top || path.starts_with(top + "/");
}

std::string role_line(const Value& roles, const std::string& role, const Privileges& privileges) {
  const std::string list = shell_quoted(joined_with(privileges, ","));
  for (const Value& existing : roles.items()) {
    if (existing["roleid"].text() != role) continue;
    const std::vector<std::string> has = proxmox::split_list(existing["privs"].text());
    if (std::ranges::all_of(privileges, [&](const auto& name) { return is_one_of(name, has); }))
      return "";
    return fmt::format("\npveum role modify {} --append 1 --privs {}", role, list);
  }
  return fmt::format("\npveum role add {} --privs {}", role, list);
}

std::string grant_lines(proxmox::Api& api, const Access& access, const ByPath& missing) {
  ByPath acls;
  std::map<std::string, Privileges> roles;
  for (const Grant& grant : access.grants) {
    // An ACL replaces all that its path, and those below it, inherited.
    if (std::ranges::none_of(
            missing, [&](const auto& entry) { return is_at_or_below(grant.path, entry.first); })) {
      continue;
    }
    const std::string role = "Slipway" + grant.purpose;
    acls[grant.path].insert(role);
    roles[role] = access.roles.at(grant.purpose);
  }
  std::string lines;
  const Value existing = proxmox::get_rows(api, "/access/roles", "roleid");
  for (const auto& [role, privileges] : roles) lines += role_line(existing, role, privileges);
  // A token with privilege separation has only what both it and its user are given.
  const std::string& token = api.token_id();
  for (const auto& [path, names] : acls) {
    lines += fmt::format("\npveum acl modify {} --roles {} --users {} --tokens {}",
                         shell_quoted(path), joined_with(names, ","),
                         shell_quoted(token.substr(0, token.find('!'))), shell_quoted(token));
  }
  return lines;
}

}  // namespace

std::string lacking_privileges(proxmox::Api& api, const Access& access) {
  return describe_missing(find_missing(api, access, false));
}

engine::Diff check_privileges(proxmox::Api& api, const Access& access) {
  ByPath missing = find_missing(api, access, false);
  if (missing.empty()) return {};
  const std::string message =
      fmt::format("the token {} lacks {}", printable(api.token_id()), describe_missing(missing));
  std::string hint = "as root on a Proxmox host, run the lines below";
  if (!access.doubts.empty()) {
    hint += ", and then `slipway doctor` again: " + joined_with(access.doubts, "; ");
  }
  missing.merge(find_missing(api, access, true));
  return {.refusals = {Error(message, hint + grant_lines(api, access, missing))}};
}

}  // namespace slipway::vm
