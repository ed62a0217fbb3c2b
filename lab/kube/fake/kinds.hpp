#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/value.hpp"

namespace slipway::lab::kube::fake {

struct Kind {
  std::string api_version;
  std::string name;
  std::string plural;
  bool is_namespaced = true;
  /// Whether `status` is written only through its subresource.
  bool has_status = false;
  /// The top-level fields besides apiVersion, kind, metadata and status. With none, any will do.
  std::vector<std::string> fields = {};

  /// "" for the core group.
  [[nodiscard]] std::string group() const;
  /// As in "pods" or "deployments.apps".
  [[nodiscard]] std::string resource() const;
};

const std::vector<Kind>& builtin_kinds();
/// By name, which must be that of a built-in kind.
const Kind& builtin(std::string_view name);
/// One for each version that a CustomResourceDefinition serves.
std::vector<Kind> kinds_defined_by(const Value& definition);

/// The discovery document at `/api`, `/apis` or a group version's path; null for any other path.
Value discovery_document(const std::vector<Kind>& kinds, std::string_view path);

}  // namespace slipway::lab::kube::fake
