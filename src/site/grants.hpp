#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "machine/vm/access.hpp"

namespace slipway::site {

/// One write to Proxmox's roles or ACLs.
struct GrantEdit {
  /// Its line in a plan.
  std::string what;
  std::function<void()> make;
  /// Of an ACL; "" for a role.
  std::string path = {};
};
using GrantEdits = std::vector<GrantEdit>;

std::vector<std::string> lines_of(const GrantEdits& edits);
void make_all(const GrantEdits& edits);

/// What the minted user `<id>@pve` holds through the roles `<id>` and `<id>-<Purpose>`, as Proxmox
/// shows it now. Other roles that an administrator gives it are theirs, and are left alone.
class Grants {
 public:
  Grants(proxmox::Api& api, std::string id);

  /// These take nothing away, so the controller goes on working meanwhile.
  [[nodiscard]] GrantEdits additions(const vm::Access& wanted) const;
  /// Grants on single VMs with one of the `lasting` purposes stay, until their VMs go.
  [[nodiscard]] GrantEdits removals(const vm::Access& wanted,
                                    const std::set<std::string>& lasting) const;

  [[nodiscard]] bool has_role(const std::string& purpose) const { return roles_.contains(purpose); }
  [[nodiscard]] bool holds(const std::string& privilege, const std::string& path) const;
  [[nodiscard]] std::set<int> vms_with(const std::string& purpose) const;

 private:
  [[nodiscard]] std::string role_of(const std::string& purpose) const;
  [[nodiscard]] GrantEdit acl_edit(const std::string& path, const std::string& purpose,
                                   bool adds) const;

  proxmox::Api& api_;
  std::string id_;
  /// By purpose.
  std::map<std::string, vm::Privileges> roles_;
  /// Path and purpose.
  std::set<std::pair<std::string, std::string>> acls_;
  /// The purposes whose roles someone else has been given too.
  std::set<std::string> shared_;
};

}  // namespace slipway::site
