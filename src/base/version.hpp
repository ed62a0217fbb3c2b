#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace slipway {

/// A release number such as v1.12.6, v1.14.0-rc.1 or v1.34.3+k3s1.
struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;
  /// With its leading `-` or `+`.
  std::string suffix = {};

  /// The `v` is optional; all three numbers are needed.
  static std::optional<Version> parse(std::string_view text);
  /// With the `v`.
  [[nodiscard]] std::string str() const;
  /// A pre-release comes before its release.
  std::strong_ordering operator<=>(const Version& other) const;
  bool operator==(const Version&) const = default;
};

}  // namespace slipway
