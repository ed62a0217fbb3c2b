#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "base/clock.hpp"
#include "lab/proxmox/rules.hpp"
#include "lab/proxmox/setup.hpp"

namespace slipway::lab::proxmox {

inline constexpr const char* root_user = "root@pam";

struct User {
  std::string password = {};
  /// `enable`, `expire`, `comment` and the like.
  Settings fields = {{"enable", "1"}, {"expire", "0"}};
};

struct Token {
  std::string secret;
  /// `privsep`, `expire` and `comment`.
  Settings fields;
};

struct Pool {
  std::string comment = {};
  std::set<int> vms = {};
  std::set<std::string> storages = {};
};

struct Ticket {
  std::string user;
  std::string csrf_token;
  Duration issued_at;
};

struct AclKey {
  std::string path;
  std::string subject;
  std::string role;
  auto operator<=>(const AclKey&) const = default;
};

/// Each with its propagate flag.
using Privileges = std::map<std::string, bool>;

/// What Proxmox keeps in user.cfg.
struct AccessControl {
  std::map<std::string, User> users;
  std::map<std::string, Token> tokens;
  std::map<std::string, std::set<std::string>> roles;
  std::set<std::string> built_in_roles;
  /// With the propagate flag.
  std::map<AclKey, bool> acls;
  std::map<std::string, Pool> pools;
  std::map<std::string, Ticket> tickets;

  /// Throws Error for an unknown role or privilege.
  void load(const ClusterSetup& setup);
  /// `subject` is a user or a token.
  [[nodiscard]] Privileges privileges(const std::string& subject, const std::string& path) const;
  [[nodiscard]] bool is_privilege(const std::string& name) const;
  /// Empty if it is in none.
  [[nodiscard]] std::string pool_of(int vmid) const;
  void forget_vm(int vmid);
};

/// The user that a token belongs to, or the user itself.
std::string owner_of(const std::string& subject);
/// With one leading slash, and no trailing or doubled one.
std::string normalise_acl_path(const std::string& path);

}  // namespace slipway::lab::proxmox
