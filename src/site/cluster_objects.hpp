#pragma once

#include <string>
#include <vector>

#include "site/recorded.hpp"

namespace slipway::site {

/// What Kubernetes has put into the Secret of gitops::admin_account_objects().
struct AccountToken {
  Secret token;
  /// PEM, in base64.
  std::string ca;
};
/// nullopt until the cluster, the Secret and its content exist.
std::optional<AccountToken> account_token(const Surroundings& context, const std::string& account);

/// A few objects inside the cluster that belong to no component.
class ClusterObjects final : public Recorded {
 public:
  static constexpr const char* kind = "cluster-access";

  /// Without objects, those that were made are removed.
  ClusterObjects(const Surroundings& context, const std::string& name,
                 std::vector<Value> objects = {}, std::string purpose = {});

 private:
  Finding examine_wanted() override;
  Finding examine_unwanted() override;

  std::vector<Value> objects_;
  std::string purpose_;
};

}  // namespace slipway::site
