#pragma once

#include <set>
#include <string>
#include <vector>

#include "site/recorded.hpp"

namespace slipway::site {

/// The role, and the name and the namespace of the ServiceAccount that it admits.
inline constexpr const char* login_name = "external-secrets";

/// Lets a cluster log in to OpenBao: a Kubernetes auth mount, its role, and a policy of the mount's
/// name. Mount and policy carry a marker with a recorded nonce.
class OpenBaoLogin final : public Recorded {
 public:
  static constexpr const char* kind = "openbao-auth";

  struct Wanted {
    /// The Kubernetes API's URL.
    std::string server;
    /// Under the KV mount. Any namespace may read the cluster's own folder, but for the closed ones
    /// in it, and the further secrets.
    std::string own_folder;
    std::vector<std::string> closed_folders;
    std::set<std::string> secrets = {};
    /// By namespace, what a role of its own reads.
    std::map<std::string, std::set<std::string>> confined = {};
  };

  OpenBaoLogin(const Surroundings& context, const std::string& mount,
               std::optional<Wanted> wanted = {})
      : Recorded(context, kind, mount, wanted.has_value()), wanted_(std::move(wanted)) {}

 private:
  struct Role {
    std::string name;
    std::string policy_name;
    /// Capabilities, by the API's path.
    std::map<std::string, std::string> rules = {};
  };

  Finding examine_wanted() override;
  Finding examine_unwanted() override;
  Finding examine_mount(const Value& mount);
  Finding examine_policy(const Role& role);
  Finding examine_role(const Role& role);
  /// Of the namespaces that the record has and `wanted` lacks.
  Finding drop_policies(const std::vector<std::string>& wanted);
  [[nodiscard]] std::vector<Role> roles() const;
  [[nodiscard]] std::string policy_name(const std::string& namespace_name) const;
  [[nodiscard]] Value live_mount() const;
  [[nodiscard]] std::optional<std::string> live_policy(const std::string& name) const;
  [[nodiscard]] bool is_ours(const std::optional<std::string>& policy) const;
  [[nodiscard]] std::string marker() const;
  [[nodiscard]] Finding refuse_foreign(const std::string& what, const std::string& name,
                                       const std::string& command) const;
  [[nodiscard]] Finding remove(std::string reason, const std::string& path) const;
  [[nodiscard]] Finding write(std::string reason, const std::string& path, const Value& body) const;

  std::optional<Wanted> wanted_;
};

}  // namespace slipway::site
