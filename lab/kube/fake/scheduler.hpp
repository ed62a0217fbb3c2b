#pragma once

#include "lab/kube/fake/store.hpp"

namespace slipway::lab::kube::fake {

/// The toleration in a pod's spec that covers the taint, or null.
const Value* toleration_for(const Value& pod_spec, const Value& taint);
/// Why a pod with that spec may not go to the node, in the scheduler's words, or "". Taints,
/// cordons, selectors and node affinity count; resources and other pods do not.
std::string why_unfit(const Value& pod_spec, const Value& node);

/// Binds each waiting pod to the fitting node that has the fewest of its siblings.
void schedule_pods(Store& store);

}  // namespace slipway::lab::kube::fake
