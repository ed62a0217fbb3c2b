#pragma once

#include <functional>
#include <optional>
#include <string>

#include "site/recorded.hpp"

namespace slipway::site {

/// A secret that slipway writes into OpenBao. Its name is `<mount>/<path>`.
class StoredSecret final : public Recorded {
 public:
  static constexpr const char* kind = "openbao-secret";

  struct Wanted {
    /// Under the mount.
    std::string path;
    /// A map of text, or nullopt until `source` exists.
    std::function<std::optional<Value>()> content;
    /// As in "the cluster's keys".
    std::string source;
  };

  StoredSecret(const Surroundings& context, const std::string& name,
               std::optional<Wanted> wanted = {})
      : Recorded(context, kind, name, wanted.has_value()), wanted_(std::move(wanted)) {}

 private:
  Finding examine_wanted() override;
  Finding examine_unwanted() override;

  std::optional<Wanted> wanted_;
};

}  // namespace slipway::site
