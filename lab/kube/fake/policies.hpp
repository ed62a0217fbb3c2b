#pragma once

#include <string>

#include "lab/kube/fake/store.hpp"

namespace slipway::lab::kube::fake {

/// Throws Refusal if a ValidatingAdmissionPolicy denies that user the deletion. Policies are
/// evaluated for no other operation, and without their selectors and parameters.
void check_deletion(const Store& store, const std::string& user, const Kind& kind,
                    const Value& object);

}  // namespace slipway::lab::kube::fake
