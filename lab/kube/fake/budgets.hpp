#pragma once

#include "lab/kube/fake/store.hpp"

namespace slipway::lab::kube::fake {

/// Brings the status of every PodDisruptionBudget up to date.
void update_budgets(Store& store);
/// Throws Refusal if a budget protects the pod.
void check_eviction(const Store& store, const Value& pod);

}  // namespace slipway::lab::kube::fake
