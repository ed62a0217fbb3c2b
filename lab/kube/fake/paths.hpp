#pragma once

// What a request's path and method ask for.

#include "lab/kube/fake/access.hpp"
#include "lab/kube/fake/refusal.hpp"

namespace slipway::lab::kube::fake {

Refusal no_such_path();
Refusal no_such_method();

/// nullopt for a path that stops short of a resource. Throws Refusal.
std::optional<Target> find_target(const std::vector<Kind>& kinds, const std::string& path);
/// As RBAC names it. Throws Refusal.
std::string verb_of(const std::string& method, const Target& target);

}  // namespace slipway::lab::kube::fake
