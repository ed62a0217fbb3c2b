#pragma once

#include <string>
#include <vector>

#include "resources/site/recorded.hpp"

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
    /// Under the KV mount: the folder that is the cluster's own, and other secrets that it reads.
    std::string own_folder;
    std::vector<std::string> secrets;
  };

  OpenBaoLogin(const Context& context, const std::string& mount, std::optional<Wanted> wanted = {})
      : Recorded(context, kind, mount, wanted.has_value()), wanted_(std::move(wanted)) {}

 private:
  struct Live {
    Value mount;
    std::optional<std::string> policy;
    bool is_mount_ours = false;
    bool is_policy_ours = false;
  };

  Finding examine_wanted() override;
  Finding examine_unwanted() override;
  Finding examine_settings(const Live& live);
  [[nodiscard]] Finding check_readable_paths() const;
  [[nodiscard]] Live look() const;
  [[nodiscard]] std::string marker() const;
  [[nodiscard]] std::string policy() const;
  [[nodiscard]] Finding write(std::string reason, const std::string& path, const Value& body) const;

  std::optional<Wanted> wanted_;
};

}  // namespace slipway::site
