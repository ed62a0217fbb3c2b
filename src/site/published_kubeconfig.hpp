#pragma once

#include <memory>
#include <string>

#include "site/recorded.hpp"

namespace slipway::site {

/// An administrator's kubeconfig in a bucket. It holds a ServiceAccount's token, which stays valid
/// without anyone running slipway, and ends with that account. Its name is `<bucket>/<key>`.
class PublishedKubeconfig final : public Recorded {
 public:
  static constexpr const char* kind = "kubeconfig";
  static std::string key_of(const fleet::Location& location, const std::string& cluster);
  /// Each place has its own, so that moving the kubeconfig revokes what lay in the old one.
  static std::string account_for(const std::string& name);

  /// `server` is the Kubernetes API's URL, or empty to remove it.
  PublishedKubeconfig(const Surroundings& context, const std::string& name, std::string server = {})
      : Recorded(context, kind, name, !server.empty()), server_(std::move(server)) {}

 private:
  Finding examine_wanted() override;
  Finding examine_unwanted() override;
  [[nodiscard]] Finding with_notice(Finding finding, const s3::Object& live) const;
  void put(const std::string& body, const std::optional<s3::Object>& over,
           const std::string& issued_for);

  std::string server_;
  std::unique_ptr<s3::Bucket> bucket_;
};

}  // namespace slipway::site
