#pragma once

// Who is calling, and what they may do.

#include <optional>
#include <string>
#include <vector>

#include "lab/kube/fake/store.hpp"

namespace slipway::lab::kube::fake {

struct User {
  std::string name;
  std::vector<std::string> groups;

  /// The node whose kubelet this is, or "".
  [[nodiscard]] std::string node() const;
};

/// What a request's path names.
struct Target {
  Kind kind;
  std::string ns = {};
  std::string name = {};
  std::string subresource = {};
};

/// The holder of a bootstrap token or of a service account's token Secret.
std::optional<User> user_with_token(const Store& store, const std::string& token);

/// The Node and RBAC authorisers. Throws Refusal.
void authorize(const Store& store, const User& user, const std::string& verb, const Target& target);

/// The NodeRestriction admission plugin, for a Node. `before` is null on creation. Throws Refusal.
void restrict_node(const User& user, const Value& before, const Value& after);

}  // namespace slipway::lab::kube::fake
