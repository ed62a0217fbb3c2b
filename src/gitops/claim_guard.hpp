#pragma once

namespace slipway::gitops {

/// The admission policy, and its binding, that keeps the garbage collector from deleting claims in
/// the namespaces with that annotation, which slipway gives to those of components.
inline constexpr const char* claim_guard_name = "slipway-keeps-claims";
inline constexpr const char* claim_guard_annotation = "helm.sh/resource-policy";

}  // namespace slipway::gitops
